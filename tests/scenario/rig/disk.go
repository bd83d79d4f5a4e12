package rig

import (
	"context"
	"path"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// Files returns the sizes, by path, of the files in dir whose names end in suffix.
func (s *Store) Files(dir, suffix string) map[string]int64 {
	s.T.Helper()
	entries, err := s.Disk.List(s.Ctx, dir)
	s.Must(err)
	files := map[string]int64{}
	for _, e := range entries {
		if strings.HasSuffix(e.Name, suffix) {
			files[path.Join(dir, e.Name)] = e.Bytes
		}
	}
	return files
}

// TableBytes returns the size of the table files in dir, as the disk has it.
func (s *Store) TableBytes(dir string) (total int64) {
	s.T.Helper()
	for _, size := range s.Files(dir, ".sst") {
		total += size
	}
	return total
}

// Rewrite replaces a file with what change makes of its contents.
func (s *Store) Rewrite(path string, change func([]byte) []byte) {
	s.T.Helper()
	data, err := vfs.ReadFile(s.Ctx, s.Disk, path)
	s.Must(err)
	s.Must(vfs.WriteFile(s.Ctx, s.Disk, path, change(data)))
}

// Hook is SetHook on the disk, for a hook that runs one call at a time.
func (s *Store) Hook(hook func(memfs.Op) memfs.Fault) {
	var mu sync.Mutex
	s.Disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
		mu.Lock()
		defer mu.Unlock()
		return hook(op)
	})
}

// Delay makes every read and write take d.
func (s *Store) Delay(d time.Duration) {
	s.Hook(func(op memfs.Op) (f memfs.Fault) {
		if op.Bytes > 0 {
			f.Delay = d
		}
		return f
	})
}

// Hang holds every operation on disk until thaw is called, or the test ends.
func (s *Store) Hang(disk *memfs.FS) (thaw func()) {
	thawed := make(chan struct{})
	disk.SetHook(func(context.Context, memfs.Op) memfs.Fault { return memfs.Fault{Hang: thawed, Late: true} })
	thaw = sync.OnceFunc(func() { close(thawed) })
	s.T.Cleanup(thaw)
	return thaw
}

// Cost is what the disk was asked to do.
type Cost struct{ Reads, Writes, Syncs, Links, ReadBytes, WriteBytes int64 }

// Cost returns the disk's work during f, and whatever f set going at once.
func (s *Store) Cost(f func()) Cost {
	synctest.Wait()
	before := s.Disk.Stats()
	f()
	synctest.Wait()
	after := s.Disk.Stats()
	count := func(kind memfs.OpKind) int64 { return after.ByKind[kind] - before.ByKind[kind] }
	return Cost{
		count(memfs.OpRead), count(memfs.OpWrite), count(memfs.OpSync) + count(memfs.OpSyncDir), count(memfs.OpLink),
		after.ReadBytes - before.ReadBytes, after.WriteBytes - before.WriteBytes,
	}
}
