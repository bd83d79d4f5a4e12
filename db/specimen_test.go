package db_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

// specimen is a store in /store on a simulated disk, and what it should hold.
type specimen struct {
	*testing.T
	ctx  context.Context
	rand *rand.Rand
	disk *memfs.FS
	opts db.Options
	db   *db.DB
	want map[string]string
}

// withSpecimen runs test in virtual time, on a store that is open.
func withSpecimen(t *testing.T, opts db.Options, test func(*specimen)) {
	synctest.Test(t, func(t *testing.T) {
		opts.Budget, opts.MemoryBytes, opts.Logger = ratelimit.Unlimited, 4<<20, slog.New(slog.DiscardHandler)
		s := &specimen{T: t, ctx: t.Context(), rand: rand.New(rand.NewPCG(1, 2)), disk: memfs.New(), opts: opts, want: map[string]string{}}
		opts.Create, opts.FS = true, s.disk
		var err error
		s.db, err = db.Open(s.ctx, "/store", opts)
		s.ok(err)
		defer func() { _ = s.db.Close() }() // its disk may have crashed
		test(s)
	})
}

func (s *specimen) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *specimen) refused(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s *specimen) on(disk *memfs.FS) db.Options {
	opts := s.opts
	opts.FS = disk
	return opts
}

func (s *specimen) readOnly(disk *memfs.FS, dir string) (*db.DB, error) {
	opts := s.on(disk)
	if opts.ReadOnly = true; dir != "/store" {
		opts.DataVolumes, opts.LogVolume = nil, db.Volume{}
	}
	return db.Open(s.ctx, dir, opts)
}

func specimenKey(n int) []byte { return fmt.Appendf(nil, "key%06d", n) }

// put writes count keys, as one batch, with values that compress to about half.
func (s *specimen) put(from, count, valueBytes int) {
	s.Helper()
	var b db.Batch
	for n := from; n < from+count; n++ {
		value := make([]byte, valueBytes)
		for i := range value {
			value[i] = 'a' + byte(s.rand.IntN(16))
		}
		b.Put(specimenKey(n), value)
		s.want[string(specimenKey(n))] = string(value)
	}
	s.ok(s.db.Apply(s.ctx, &b))
}

func (s *specimen) deleteRange(from, to int) {
	s.ok(s.db.DeleteRange(s.ctx, specimenKey(from), specimenKey(to)))
	for n := from; n < to; n++ {
		delete(s.want, string(specimenKey(n)))
	}
}

func (s *specimen) delete(n int) {
	s.ok(s.db.Delete(s.ctx, specimenKey(n)))
	delete(s.want, string(specimenKey(n)))
}

func (s *specimen) compact() {
	s.ok(s.db.Compact(s.ctx, nil, nil))
	synctest.Wait()
}

// crashed returns the disk as a kill of the process would leave it now.
func (s *specimen) crashed() *memfs.FS {
	synctest.Wait()
	return s.disk.Clone()
}

// read scans the store in dir, and makes sure that Get agrees.
func (s *specimen) read(disk *memfs.FS, dir string) (map[string]string, error) {
	d, err := s.readOnly(disk, dir)
	if err != nil {
		return nil, err
	}
	defer func() { s.ok(d.Close()) }()
	got := map[string]string{}
	err = d.Scan(s.ctx, db.Range{}, func(key, value []byte) bool { got[string(key)] = string(value); return true })
	for key, want := range got {
		value, getErr := d.Get(s.ctx, []byte(key))
		if err = errors.Join(err, getErr); getErr == nil && string(value) != want || errors.Is(getErr, db.ErrNotFound) {
			s.Fatalf("Get and Scan disagree on %s", key)
		}
	}
	return got, err
}

// holds requires the store in dir to be sound, and to hold exactly one of wants.
func (s *specimen) holds(disk *memfs.FS, dir string, wants ...map[string]string) {
	s.Helper()
	got, err := s.read(disk, dir)
	s.ok(err)
	opts := s.on(disk)
	opts.DataVolumes, opts.LogVolume = nil, db.Volume{}
	if report, err := db.Check(s.ctx, dir, opts); err != nil {
		s.Fatal(err, report.Problems)
	}
	for _, want := range wants {
		if maps.Equal(got, want) {
			return
		}
	}
	s.Fatalf("%s has the wrong contents: %d keys, want %d", dir, len(got), len(wants[0]))
}

// files returns the size of each file in dir whose name holds part, by path.
func (s *specimen) files(disk *memfs.FS, dir, part string) map[string]int64 {
	entries, _ := disk.List(s.ctx, dir) // a missing directory has none
	sizes := map[string]int64{}
	for _, e := range entries {
		if strings.Contains(e.Name, part) {
			sizes[filepath.Join(dir, e.Name)] = e.Bytes
		}
	}
	return sizes
}

// atEachIO runs call on copies of disk, and fails, cancels or cuts the power at each of its
// operations in turn. Then it runs after on what is left. call arms the fault when it is ready.
func (s *specimen) atEachIO(disk *memfs.FS, call func(ctx context.Context, disk *memfs.FS, arm func()) error, after func(*memfs.FS, error)) {
	faults := []memfs.Fault{{Err: memfs.ErrInjected}, {Err: memfs.ErrInjected, After: true}, {CutPower: true}, {}}
	for n := int64(0); ; n++ {
		for _, fault := range faults {
			disk, index := disk.Clone(), int64(0)
			ctx, cancel := context.WithCancel(s.ctx)
			err := call(ctx, disk, func() {
				index = disk.Stats().Ops + n
				disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
					if op.Index != index {
						return memfs.Fault{}
					}
					if fault.Err == nil && !fault.CutPower {
						cancel()
					}
					return fault
				})
			})
			cancel()
			disk.SetHook(nil)
			if stats := disk.Stats(); stats.Ops <= index {
				if s.ok(err); n < 10 {
					s.Fatalf("only %d operations were interrupted", n)
				}
				after(disk.AfterPowerCut(0), nil)
				return
			} else if !fault.CutPower && stats.OpenFiles+stats.Locks > 0 {
				s.Fatalf("a fault at operation %d leaked: %+v", n, stats)
			}
			if fault.CutPower {
				disk = disk.AfterPowerCut(uint64(n))
			}
			after(disk, err)
		}
	}
}
