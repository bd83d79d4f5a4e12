package rig

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// Sizes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
)

// Store is a store under test. Its own methods end the test if they fail.
type Store struct {
	*db.DB
	T    *testing.T
	Ctx  context.Context
	Dir  string
	Disk *memfs.FS // nil on the real file system
	Opts db.Options
	Want map[string][]byte

	version uint64 // makes each value differ from all before it
	log     logBuffer
}

// Run runs test on virtual time, with a new store on a new simulated disk.
func Run(t *testing.T, opts db.Options, test func(*Store)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(New(t, opts)) })
}

// New creates a store on a new simulated disk, and checks at the end that Close left no handle on it.
func New(t *testing.T, opts db.Options) *Store {
	t.Helper()
	s := Create(t, memfs.New(), "/store", opts)
	t.Cleanup(func() {
		_ = s.Close() // tests that care have checked it
		held := s.Disk.Stats()
		s.Expect(held.OpenFiles+held.Locks == 0, "Close left %d files open and %d locks held", held.OpenFiles, held.Locks)
	})
	return s
}

// Create opens or creates a store in dir, on disk or, if that is nil, on the real
// file system. It is closed when the test ends.
func Create(t *testing.T, disk *memfs.FS, dir string, opts db.Options) *Store {
	t.Helper()
	s := &Store{T: t, Ctx: t.Context(), Dir: dir, Disk: disk, Opts: opts, Want: map[string][]byte{}}
	s.Opts.Logger, s.Opts.Create = slog.New(slog.NewTextHandler(&s.log, nil)), true
	s.Open()
	s.Opts.Create = false
	t.Cleanup(func() { _ = s.Close() }) // tests that care have checked it
	return s
}

// TryOpen opens the store with Opts, and keeps the old handle if that fails.
func (s *Store) TryOpen() error {
	if s.Disk != nil {
		s.Opts.FS = s.Disk
	}
	d, err := db.Open(s.Ctx, s.Dir, s.Opts)
	if err == nil {
		s.DB = d
	}
	return err
}

// Open opens the store with Opts.
func (s *Store) Open() {
	s.T.Helper()
	s.Must(s.TryOpen())
}

// Reopen closes the store cleanly, and opens it with cold caches.
func (s *Store) Reopen() {
	s.T.Helper()
	s.Must(s.Close())
	if path, _ := s.WarmFile(); path != "" {
		s.Must(s.fileSystem().Remove(s.Ctx, path))
	}
	s.Open()
}

// WarmFile returns the file in which the store has saved its cache, or "".
func (s *Store) WarmFile() (path string, bytes int64) {
	s.T.Helper()
	entries, err := s.fileSystem().List(s.Ctx, s.Dir)
	s.Must(err)
	for _, e := range entries {
		if strings.HasPrefix(e.Name, "WARM-") {
			return filepath.Join(s.Dir, e.Name), e.Bytes
		}
	}
	return "", 0
}

func (s *Store) fileSystem() vfs.FS {
	if s.Disk != nil {
		return s.Disk
	}
	return cmp.Or(s.Opts.FS, vfs.OS())
}

// CutPower crashes the machine, and leaves the store closed.
func (s *Store) CutPower() {
	s.crash(func(m *memfs.FS) *memfs.FS { return m.AfterPowerCut(s.version) })
}

// Kill ends the store's process, and leaves the store closed.
func (s *Store) Kill() { s.crash((*memfs.FS).AfterKill) }

func (s *Store) crash(after func(*memfs.FS) *memfs.FS) {
	s.Disk = after(s.Disk)
	if m, ok := s.Opts.LogVolume.FS.(*memfs.FS); ok {
		s.Opts.LogVolume.FS = after(m)
	}
	for i, v := range s.Opts.DataVolumes {
		if m, ok := v.FS.(*memfs.FS); ok {
			s.Opts.DataVolumes[i].FS = after(m)
		}
	}
	_ = s.Close() // on a disk that is gone, only to end its goroutines
}

// TryFlush moves every write to tables, as an Ingest must before it changes a range that tests leave empty.
func (s *Store) TryFlush() error {
	unused := db.Prefix([]byte("\xff\xfe"))
	return s.Ingest(s.Ctx, db.IngestOptions{Replace: &unused}, func(*db.Ingester) error { return nil })
}

// Flush moves every write to tables.
func (s *Store) Flush() {
	s.T.Helper()
	s.Must(s.TryFlush())
}

// CompactAll leaves one sorted run.
func (s *Store) CompactAll() {
	s.T.Helper()
	s.Must(s.Compact(s.Ctx, nil, nil))
	time.Sleep(time.Millisecond) // the picker may be holding the old tables
}

// Settle waits until the store has been idle long enough to finish its own work.
func (s *Store) Settle() {
	s.T.Helper()
	for range 30 {
		if time.Sleep(10 * time.Second); s.Stats().Tree.Settled {
			return
		}
	}
	s.T.Fatalf("the tree does not settle: %+v", s.Stats().Tree)
}

// Must ends the test if err is not nil.
func (s *Store) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Is fails the test unless err matches want, and mentions each of words.
func (s *Store) Is(err, want error, words ...string) {
	s.T.Helper()
	if !errors.Is(err, want) {
		s.T.Errorf("got error %v, want %v", err, want)
		return
	}
	for _, word := range words {
		s.Expect(strings.Contains(err.Error(), word), "error %q does not mention %q", err, word)
	}
}

// Expect fails the test unless ok.
func (s *Store) Expect(ok bool, format string, args ...any) {
	s.T.Helper()
	if !ok {
		s.T.Errorf(format, args...)
	}
}

// Logged fails the test unless the store has logged text.
func (s *Store) Logged(text string) {
	s.T.Helper()
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.Expect(strings.Contains(s.log.text.String(), text), "the log lacks %q:\n%s", text, &s.log.text)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Repeat calls step on n goroutines, over and over, until the function that it returns is called.
func Repeat(n int, step func(worker, round int)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	for worker := range n {
		wg.Go(func() {
			for round := 0; ctx.Err() == nil; round++ {
				step(worker, round)
			}
		})
	}
	return func() {
		cancel()
		wg.Wait()
	}
}

// Time returns how long f takes.
func Time(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}
