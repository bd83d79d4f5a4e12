package recovery

import (
	"context"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/wal"
)

// recover replays the log, and once the store is found sound, clears away what a crash left.
func (c *Config) recover(ctx context.Context, m *manifest.Manifest) (*memtable.Memtable, error) {
	survey, err := c.Survey(ctx, m)
	if err != nil {
		return nil, err
	}
	if survey.damage != nil {
		return nil, survey.damage
	}
	mem, err := c.replay(ctx, m)
	if err != nil {
		return mem, err
	}
	last := m.FlushedSeq
	if mem != nil {
		last = mem.Last()
	}
	if err := c.Judge(ctx, m, survey, last); err != nil {
		return mem, err
	}
	if c.ReadOnly {
		for _, file := range survey.Leftovers {
			if file.InDoubt {
				c.Log.Warn("file is left out: "+DoubtAdvice, "file", file.Path())
			}
		}
		return mem, c.Volumes.Refresh(ctx)
	}
	if err := c.tidy(ctx, m, survey); err != nil {
		return mem, err
	}
	if mem == nil && len(m.Logs) > 0 {
		if err := c.dropLog(ctx, m); err != nil {
			return nil, err
		}
	}
	return mem, c.Volumes.Refresh(ctx)
}

// dropLog removes a log that holds no write. On a full disk it leaves that to a later Open.
func (c *Config) dropLog(ctx context.Context, m *manifest.Manifest) error {
	old := *m
	m.Logs = nil
	err := c.save(ctx, m)
	if err == nil {
		c.Volumes.RemoveLogs(ctx, &old)
	}
	if c.Volumes.Shortage(ctx, err) {
		return nil
	}
	return err
}

// Replay returns a replay of m's log, for the caller to complete and run.
func (c *Config) Replay(m *manifest.Manifest) *wal.Replay {
	v := c.Volumes.ByID(m.LogVolume)
	return &wal.Replay{
		FS: v.FS, Path: func(num uint64) string { return v.Path(num, volume.LogExt) },
		StoreID: m.StoreID, Last: m.FlushedSeq,
	}
}

func (c *Config) replay(ctx context.Context, m *manifest.Manifest) (mem *memtable.Memtable, _ error) {
	if len(m.Logs) == 0 {
		return nil, nil
	}
	r := c.Replay(m)
	r.Sync = !c.ReadOnly
	r.Apply = func(first keys.Seq, b *batch.Batch) error {
		if mem == nil {
			mem = memtable.New(c.Env.Arena, first-1)
		}
		mem.Add(b)
		return nil
	}
	if err := r.Run(ctx, m.Logs); err != nil {
		return mem, err
	}
	c.Log.Warn("store was not closed; if the last log write was torn or damaged, it is dropped",
		"dir", c.Volumes.Home.Dir, "replayed_writes", r.Last-m.FlushedSeq, "partial_write_found", r.Torn)
	return mem, nil
}
