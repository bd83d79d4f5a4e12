package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
)

func TestResidentMemoryWithLargeValues(t *testing.T) {
	const memory, values, valueBytes = 32 * rig.MiB, 40, 4 * rig.MiB
	if rig.Race {
		t.Skip("the race detector multiplies resident memory")
	}
	dir := rig.ChildArgument()
	if dir == "" {
		rig.StartChild(t, t.TempDir()).Finish()
		return
	}
	s := rig.Create(t, nil, dir, db.Options{MemoryBytes: memory})
	value := s.NewValue(valueBytes)
	for n := range values {
		s.Must(s.Put(s.Ctx, rig.Key(n*7%values), value))
	}
	s.Reopen()
	s.Expect(s.Count(db.Range{}) == values, "values are missing")

	status, err := os.ReadFile("/proc/self/status")
	s.Must(err)
	_, field, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	_, err = fmt.Sscan(field, &peakKiB)
	s.Must(err)
	const promised = memory*5/4 + 32*rig.MiB // and half as much again for values in flight
	s.Expect(peakKiB*rig.KiB <= promised*3/2, "peak of %d MiB, promised %d", peakKiB/rig.KiB, promised/rig.MiB)
}

func TestRunningOutOfDescriptors(t *testing.T) {
	const tables, keysEach = 100, 12
	opts := db.Options{MemoryBytes: rig.MiB, MaxOpenFiles: 8}
	dir := rig.ChildArgument()
	if dir == "" {
		dir = t.TempDir()
		rig.StartChild(t, dir).Finish()
		s := rig.Create(t, nil, dir, opts)
		for n := range tables * keysEach {
			s.Want[string(rig.Key(n))] = rig.Value(uint64(n), rig.KiB)
		}
		s.Verify()
		return
	}
	s := rig.Create(t, nil, dir, opts)
	s.Must(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: 64}))
	for table := range tables {
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{}, func(in *db.Ingester) (err error) {
			for n := table * keysEach; n < (table+1)*keysEach && err == nil; n++ {
				err = in.Put(rig.Key(n), rig.Value(uint64(n), rig.KiB))
			}
			return err
		}))
	}
	s.Expect(s.Stats().Tree.Runs[0].Tables > 64, "too few tables: %+v", s.Stats().Tree.Runs)
	s.Expect(s.Count(db.Range{}) == tables*keysEach, "keys are missing")
	hog := &descriptorHog{FS: vfs.OS()}
	s.Opts.FS = hog
	s.Reopen()

	s.Is(s.Compact(s.Ctx, nil, nil), syscall.EMFILE)
	_, err := s.Get(s.Ctx, rig.Key(tables*keysEach-1)) // in a table that the merge did not reach
	s.Is(err, syscall.EMFILE)
	s.Must(hog.release())
	s.CompactAll()
	s.Must(s.Close())
}

// descriptorHog uses up the process's descriptors once a merge has created its first
// table. It does so before every Open, since the store frees its own as it goes.
type descriptorHog struct {
	vfs.FS
	mu                sync.Mutex
	merging, released bool
	held              []*os.File
}

func (h *descriptorHog) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	file, err := h.FS.Create(ctx, path, mode)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.merging = h.merging || err == nil && strings.HasSuffix(path, ".sst")
	return file, err
}

func (h *descriptorHog) Open(ctx context.Context, path string) (vfs.File, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for h.merging && !h.released {
		f, err := os.Open(os.DevNull)
		if err != nil {
			break
		}
		h.held = append(h.held, f)
	}
	return h.FS.Open(ctx, path)
}

func (h *descriptorHog) release() (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.released = true
	for _, f := range h.held {
		err = errors.Join(err, f.Close())
	}
	return err
}
