package recovery

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/wal"
)

func (c *Config) recover(ctx context.Context, m *manifest.Manifest) (*memtable.Memtable, error) {
	strays, err := c.survey(ctx, m)
	if err != nil {
		return nil, err
	}
	mem, err := c.replay(ctx, m)
	if err != nil {
		return mem, err
	}
	if c.ReadOnly {
		return mem, c.Volumes.Refresh(ctx)
	}
	for _, s := range strays {
		err := change(ctx, s.volume, func(ctx context.Context) error {
			return s.volume.FS.Remove(ctx, filepath.Join(s.volume.Dir, s.name))
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return mem, err
		}
	}
	if old := *m; mem == nil && len(m.Logs) > 0 {
		m.Logs = nil
		if err := c.save(ctx, m); err != nil && !c.Volumes.Shortage(ctx, err) {
			return nil, err
		} else if err == nil {
			c.Volumes.RemoveLogs(ctx, &old)
		}
	}
	return mem, c.Volumes.Refresh(ctx)
}

type stray struct {
	volume *volume.Volume
	name   string
}

// survey checks the invariant liveTablesExist, and returns the store's own files that nothing needs.
func (c *Config) survey(ctx context.Context, m *manifest.Manifest) (strays []stray, _ error) {
	c.Volumes.MarkFileNum(m.NextFile)
	for _, v := range c.Volumes.All {
		needed := map[volume.Name]bool{}
		for _, t := range m.Tables() {
			if t.Volume == v.ID {
				needed[v.Name(t.Num, volume.TableExt)] = true
			}
		}
		logs := map[volume.Name]bool{}
		for _, f := range m.Logs {
			logs[v.Name(f.Num, volume.LogExt)] = v.ID == m.LogVolume
		}
		entries, err := v.FS.List(ctx, v.Dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			name, ours := volume.ParseName(e.Name)
			if ours && name.StoreID != m.StoreID {
				return nil, &wire.Damage{File: filepath.Join(v.Dir, e.Name), Detail: ForeignAdvice}
			} else if ours {
				c.Volumes.MarkFileNum(name.Num)
			}
			if (ours || e.Name == volume.BallastName && v == c.Volumes.Home) && !e.IsDir && !needed[name] && !logs[name] {
				strays = append(strays, stray{v, e.Name})
			}
			delete(needed, name)
		}
		for name := range needed {
			return nil, &wire.Damage{File: v.Path(name.Num, name.Ext), Detail: "table is missing"}
		}
	}
	return strays, nil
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
