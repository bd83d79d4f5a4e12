package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/sluice/sluice/cache/local"
	"github.com/sluice/sluice/vfs"
)

// LocalCache is a disposable read cache on a faster disk than the store's, such as an
// instance's SSD. It outlasts a restart. If it is damaged, full, hung or removed, reads
// go to the volume. Stores that name the same Dir share it if they share a Pool, at the size
// that the first of them gave. Otherwise the first has it, and the others wait their turn
// without one.
type LocalCache struct {
	// Dir gets a subdirectory named sluice-cache. Both are made if need be.
	Dir string
	// Bytes bounds the cache. 0 is most of the free space there.
	Bytes int64
}

func (c LocalCache) validate() error {
	switch {
	case c.Bytes < 0:
		return fmt.Errorf("options: LocalCache.Bytes is negative: %d", c.Bytes)
	case c.Bytes > 0 && c.Dir == "":
		return errors.New("options: LocalCache has Bytes but no Dir")
	}
	return nil
}

// sharedCache is a pool's local cache in one directory.
type sharedCache struct {
	*local.Cache
	stores int
}

// attachLocalCache starts to use opts.LocalCache, if it is set, before the store reads or writes a table.
func (d *DB) attachLocalCache(ctx context.Context, opts Options, log *slog.Logger) {
	d.detachLocalCache = func() {}
	if opts.LocalCache.Dir == "" {
		return
	}
	config := local.Config{FS: vfs.LocalDisk(opts.FS), Dir: filepath.Clean(opts.LocalCache.Dir), Bytes: opts.LocalCache.Bytes, Memory: d.pool.arena, Log: log}
	if opts.FS == nil {
		config.FS = vfs.OS()
		if abs, err := filepath.Abs(config.Dir); err == nil { // or else the cache reports it
			config.Dir = abs
		}
	}
	shared := d.pool.joinLocalCache(config)
	client := shared.NewClient(!opts.NoPageCache)
	for _, t := range d.tree.Manifest().Tables() {
		client.Claim(t.ID)
	}
	d.tree.Env.Blocks.UseLocalDisk(client)
	d.detachLocalCache = func() {
		client.Close()
		if d.pool.leaveLocalCache(config.Dir) {
			shared.Close()
		}
	}
	shared.AwaitOpen(ctx)
}

type sharedCaches struct{ byDir map[string]*sharedCache }

func (p *Pool) joinLocalCache(config local.Config) *local.Cache {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.localCaches == nil {
		p.localCaches = &sharedCaches{byDir: map[string]*sharedCache{}}
	}
	if p.localCaches.byDir[config.Dir] == nil {
		p.localCaches.byDir[config.Dir] = &sharedCache{Cache: local.Start(config)}
	}
	shared := p.localCaches.byDir[config.Dir]
	shared.stores++
	return shared.Cache
}

// leaveLocalCache reports whether the caller was the cache's last user.
func (p *Pool) leaveLocalCache(dir string) (last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared := p.localCaches.byDir[dir]
	shared.stores--
	if shared.stores == 0 {
		delete(p.localCaches.byDir, dir)
	}
	return shared.stores == 0
}
