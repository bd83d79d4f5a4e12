package db_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// diskWith returns a simulated disk with a copy of a real directory at its root.
func diskWith(m *model, dir string) *memfs.FS {
	disk, files := memfs.New(), os.DirFS(dir)
	m.must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return errors.Join(err, disk.MkdirAll(m.ctx, path.Join("/", name)))
		}
		data, err := fs.ReadFile(files, name)
		return errors.Join(err, vfs.WriteFile(m.ctx, disk, path.Join("/", name), data))
	}))
	return disk
}

func migrationOptions(disk *memfs.FS) db.Options {
	return db.Options{
		FS: disk, Budget: ratelimit.Unlimited, Compression: db.LZ4, Logger: slog.New(slog.DiscardHandler),
		DataVolumes: []db.Volume{{Dir: "/data", Budget: ratelimit.Unlimited}},
	}
}

// migrate replaces every file of a store with one of the present version, and reports whether key was written.
func migrate(ctx context.Context, disk *memfs.FS, key []byte) (written bool, _ error) {
	d, err := db.Open(ctx, "/home", migrationOptions(disk))
	if err != nil {
		return false, err
	}
	err = d.Put(ctx, key, nil)
	return err == nil, errors.Join(err, d.Compact(ctx, nil, nil), d.Close())
}

func TestPowerCutAtEveryStepOfMigratingVersion1(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := &model{t: t, ctx: t.Context()}
		golden := diskWith(m, "testdata/golden/v1")
		key := bytes.Repeat([]byte("z"), 20<<10) // so long that the manifest needs a part
		_, _, before := goldenSteps()
		after := maps.Clone(before)
		after[string(key)] = record{value: []byte{}}

		for step, finished := int64(1), false; !finished; step++ {
			disk := golden.Clone()
			var changes atomic.Int64
			var madePart atomic.Bool
			disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
				if strings.Contains(op.Path, "MANIFEST-") {
					madePart.Store(true)
				}
				return memfs.Fault{CutPower: op.Kind.Mutates() && changes.Add(1) == step}
			})
			written, err := migrate(m.ctx, disk, key)
			if finished = changes.Load() < step; finished {
				m.must(err)
				t.Logf("%d steps", step-1)
				if !madePart.Load() {
					t.Error("the manifest never had a part")
				}
			}

			opts := migrationOptions(disk.AfterPowerCut(uint64(step)))
			d, err := db.Open(m.ctx, "/home", opts)
			if err != nil {
				t.Fatalf("after a cut at step %d: %v", step, err)
			}
			found, err := d.Has(m.ctx, key)
			m.must(err)
			want := before
			if written || found {
				want = after
			}
			m.checkScan(d, want, time.Now(), db.Range{})
			m.must(d.Close())
		}
	})
}
