package inspect

import (
	"context"
	"io"
	"math/rand/v2"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/backup"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
)

const (
	// The new store is one run of tables, like those that a merge to the bottom writes.
	tableBytes = 64 << 20
	filterBits = 12
	// repairedSeq numbers all its entries: each key has one version.
	repairedSeq = 1
)

// Repair writes the newest sound version of each key to a new store in newDir, by
// way of the home volume's file system and limiter. It releases c.
func Repair(ctx context.Context, c recovery.Config, newDir string) (saved int64, problems []Problem, err error) {
	problems, err = withStore(ctx, c, func(s *store) error {
		target := &volume.Volume{StoreID: rand.Uint64(), Dir: newDir, FS: s.Volumes.Home.FS}
		return backup.BuildStore(ctx, target.FS, newDir, func() (*manifest.Manifest, error) {
			live, err := s.survivors(ctx)
			if err != nil {
				return nil, err
			}
			defer live.close()
			m, err := s.write(ctx, target, live)
			saved = live.count
			return m, err
		})
	})
	if err != nil {
		saved = 0
	}
	return saved, problems, err
}

func (s *store) write(ctx context.Context, target *volume.Volume, live *survivors) (*manifest.Manifest, error) {
	m := &manifest.Manifest{StoreID: target.StoreID, FlushedSeq: repairedSeq, Books: s.Env.Codec.Books(), AppendLimit: s.manifest.AppendLimit}
	if m.Prefixes = s.Prefixes; m.Prefixes.IsZero() {
		m.Prefixes = s.manifest.Prefixes
	}
	var run []*manifest.Table
	var samples []compaction.Sample
	var buf []byte
	for e := live.next(); e != nil; {
		m.NextFile++
		t := &manifest.Table{Num: m.NextFile}
		err := backup.WriteFile(ctx, target.FS, target.Path(t.Num, volume.TableExt), 0, func(out io.Writer) error {
			w := sstable.NewWriter(s.Env.Blocks, &t.Meta, s.Volumes.TableFile(target, t.Num), out, sstable.WriterOptions{FilterBits: filterBits, Prefixes: m.Prefixes})
			for ; e != nil && !w.Full(tableBytes); e = live.next() {
				payload, err := s.Env.Codec.ForTable(e.Payload, &buf)
				if err == nil {
					err = w.Add(&keys.Entry{Key: e.Key, Seq: repairedSeq, Payload: payload}, false)
				}
				if err != nil {
					return err
				}
			}
			r, err := w.Finish()
			if err == nil {
				r.Close()
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		run = append(run, t)
		for _, key := range t.Samples {
			samples = append(samples, compaction.Sample{Key: key, Bytes: t.Bytes / int64(len(t.Samples))})
		}
	}
	if len(run) > 0 {
		m.Levels = append(m.Levels, run)
	}
	// Without fences the store would reserve room for a merge of all of it, and might refuse writes.
	m.Fences = compaction.Refence(nil, samples, tableBytes)
	return m, live.err()
}
