package db

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/db/internal/background"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/ingest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/db/internal/view"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/db/internal/warm"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// Open opens the store in dir. After a clean Close it reads only the manifest; after a
// crash, the log too. It never discards committed data: damage gives ErrCorrupt.
func Open(ctx context.Context, dir string, opts Options) (*DB, error) {
	config, pool, err := configure(dir, opts)
	if err != nil {
		return nil, err
	}
	return start(ctx, opts, config, pool)
}

// start opens the store that config describes, and sets its goroutines going.
func start(ctx context.Context, opts Options, config recovery.Config, pool *Pool) (*DB, error) {
	t, recovered, err := recovery.Open(ctx, config)
	if errors.Is(err, ErrLocked) {
		return nil, fmt.Errorf("%w; close it there first, or open a Checkpoint of it", err)
	} else if err != nil {
		return nil, err
	}
	d := &DB{tree: t, pool: pool, opened: time.Now(), closed: make(chan struct{})}
	d.reader = reader{db: d, source: view.Source{Tree: t, Counters: &d.reads}}
	d.writer, d.unsynced = writer{d, true}, writer{d, false}
	d.attachLocalCache(ctx, opts, config.Log)
	d.warm = warm.Start(t, d.reads.Total, config.Log)
	if !opts.ReadOnly {
		d.writes = commit.Start(t, pool.memtables, &d.watchers, recovered, config.Log)
		d.worker = background.Start(t, d.writes, recovered, d.warm, &d.reads, config.Log)
		d.ingests = ingest.NewService(t, d.writes, d.worker)
	} else if recovered != nil {
		recovered.Unref() // the tree keeps it
	}
	return d, nil
}

// configure checks the options, and joins their pool. The config's Release leaves it.
func configure(dir string, opts Options) (recovery.Config, *Pool, error) {
	pool := opts.Pool
	if pool == nil {
		pool = newPool(opts.Budget, opts.Limiter, opts.MemoryBytes)
	}
	prefixes, err := opts.Prefixes.rule()
	if err := cmp.Or(opts.validate(), err, pool.err); err != nil {
		return recovery.Config{}, nil, err
	}
	volumes, err := newVolumes(dir, opts, pool)
	if err != nil {
		return recovery.Config{}, nil, err
	}
	if opts.MaxOpenFiles == 0 {
		volumes.AllowMoreOpenFiles()
	}
	if !opts.NoPageCache {
		volumes.UsePageCache(&pool.pageCache)
	}
	return recovery.Config{
		Volumes: volumes, Create: opts.Create, ReadOnly: opts.ReadOnly,
		Env: pool.join(), Compression: compressionKinds[opts.Compression], Frames: pool.frames, Prefixes: prefixes,
		Log: cmp.Or(opts.Logger, slog.Default()),
		Release: func() {
			for _, v := range volumes.All[1:] {
				v.Limiter.Close()
			}
			pool.leave()
		},
	}, pool, nil
}

func newVolumes(dir string, opts Options, pool *Pool) (*volume.Set, error) {
	if dir == "" {
		return nil, errors.New("the store's directory is an empty string")
	}
	given := append([]Volume{{Dir: dir}}, opts.DataVolumes...)
	if opts.LogVolume.Dir != "" {
		given = append(given, opts.LogVolume)
		given[len(given)-1].Drain = true
	}
	var all []*volume.Volume
	for i, v := range given {
		limiter, fs := pool.limiter.Share(), cmp.Or(v.FS, opts.FS)
		if i > 0 {
			limiter = ratelimit.New(v.Budget, opts.Limiter)
		}
		path, err := filepath.Clean(v.Dir), error(nil)
		if fs == nil { // the store must not move with the working directory
			fs = vfs.OS()
			path, err = filepath.Abs(path)
		}
		if err == nil && slices.ContainsFunc(all, func(other *volume.Volume) bool { return other.Dir == path }) {
			err = fmt.Errorf("options: %s is given as two volumes", path)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, &volume.Volume{Dir: path, FS: vfs.Limit(fs, limiter), Limiter: limiter, TakesTables: !v.Drain})
	}
	log := all[0]
	if opts.LogVolume.Dir != "" && !opts.LogVolume.Drain {
		log = all[len(all)-1]
	}
	return volume.NewSet(all, log, cmp.Or(opts.MaxOpenFiles, DefaultMaxOpenFiles)), nil
}
