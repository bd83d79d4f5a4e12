package db

import (
	"cmp"
	"context"
	"errors"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/heapfs"
)

// memoryDir stands for the directory of a store in memory, in Stats and in messages.
const memoryDir = ":memory:"

// OpenInMemory returns an empty store that has no files, and is gone at Close. It is for tests and caches.
//
// Its tables lie on the Go heap, beside MemoryBytes. It has no volume, so no Budget slows it, not even a
// Pool's, and no write waits for a log. Checkpoint and Backup write to real directories.
func OpenInMemory(opts Options) (*DB, error) {
	switch {
	case opts.ReadOnly:
		return nil, errors.New("options: a store in memory starts empty, so it cannot be ReadOnly")
	case opts.LogVolume.Dir != "" || len(opts.DataVolumes) > 0 || opts.LocalCache.Dir != "":
		return nil, errors.New("options: a store in memory has no LogVolume, DataVolumes or LocalCache")
	}
	opts.Create, opts.NoPageCache = true, true
	opts.FS = heapfs.Mount(cmp.Or(opts.FS, vfs.OS()), memoryDir)
	config, pool, err := configure(memoryDir, opts)
	if err != nil {
		return nil, err
	}
	home, release := config.Volumes.Home, config.Release
	home.Limiter = ratelimit.New(ratelimit.Unlimited, ratelimit.Config{})
	home.FS = vfs.Limit(opts.FS, home.Limiter)
	config.Release = func() {
		home.Limiter.Close()
		release()
	}
	d, err := start(context.Background(), opts, config, pool)
	if err != nil {
		return nil, err
	}
	d.writer = d.unsynced
	return d, nil
}
