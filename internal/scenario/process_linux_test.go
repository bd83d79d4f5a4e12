package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/scenario/rig"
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
	s.Reopen()

	var spare []*os.File
	for f, err := os.Open(os.DevNull); err == nil; f, err = os.Open(os.DevNull) {
		spare = append(spare, f)
	}
	_, err := s.Get(s.Ctx, rig.Key(0))
	s.Is(err, syscall.EMFILE)
	brief, cancel := context.WithTimeout(s.Ctx, 200*time.Millisecond)
	defer cancel()
	err = s.Compact(brief, nil, nil)
	s.Expect(errors.Is(err, syscall.EMFILE) || errors.Is(err, context.DeadlineExceeded), "Compact = %v", err)
	for _, f := range spare {
		s.Must(f.Close())
	}
	s.CompactAll()
	s.Must(s.Close())
}
