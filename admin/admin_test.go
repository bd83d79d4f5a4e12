package admin

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits for something that the server does by itself.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for", what)
		}
	}
}

// served is a store of 4 MB, which is more than a socket's buffers hold.
type served struct {
	*testing.T
	dir    string
	db     *db.DB
	client Store
	stop   func()
}

func newServed(t *testing.T, dir string, p patience) *served {
	d, err := db.Open(t.Context(), dir, db.Options{Create: true, Budget: ratelimit.Unlimited})
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	s := &served{T: t, dir: dir, db: d}
	s.rewrite()

	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- serve(ctx, d, p) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-done)
	})
	t.Cleanup(s.stop)
	eventually(t, "the socket", func() bool {
		s.client, err = Dial(t.Context(), dir)
		return err == nil || len(done) > 0
	})
	must(t, err)
	return s
}

// rewrite replaces every table.
func (s *served) rewrite() {
	var b db.Batch
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, 4000)
	for i := range 1000 {
		_, _ = random.Read(value)
		b.Put(fmt.Appendf(nil, "key%04d", i), value)
	}
	must(s, s.db.Apply(s.Context(), &b))
	must(s, s.db.Compact(s.Context(), nil, nil))
}

// awaitRelease waits until nothing keeps the present tables on the disk once they are replaced.
func (s *served) awaitRelease() {
	old, err := filepath.Glob(filepath.Join(s.dir, "*.sst"))
	must(s, err)
	s.rewrite()
	for _, table := range old {
		eventually(s.T, "the removal of "+table, func() bool {
			_, err := os.Stat(table)
			return err != nil
		})
	}
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

// longCalls each run pause once or more while the server has more to send.
var longCalls = map[string]func(ctx context.Context, s Store, pause func()) error{
	"scan": func(ctx context.Context, s Store, pause func()) error {
		return s.Walk(ctx, db.Range{}, func(Record) error { pause(); return nil })
	},
	"stream": func(ctx context.Context, s Store, pause func()) error {
		_, err := s.BackupTo(ctx, writerFunc(pause))
		return err
	},
	"image": func(ctx context.Context, s Store, pause func()) error {
		image, err := s.Image(ctx)
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { _ = image.Close() })()
		defer func() { _ = image.Close() }()
		pause()
		return image.WritePiece(ctx, image.Catalog().Pieces()[0].Name, io.Discard)
	},
}

func TestASlowClientPinsNothingForEver(t *testing.T) {
	for name, call := range longCalls {
		t.Run(name, func(t *testing.T) {
			s := newServed(t, t.TempDir(), patience{500 * time.Millisecond, 500 * time.Millisecond})
			err := call(t.Context(), s.client, sync.OnceFunc(s.awaitRelease))
			if err == nil || errors.Is(err, io.EOF) {
				t.Errorf("an answer that was cut short gave %v", err)
			}
		})
	}
}

func TestAnInterruptedClientPinsNothing(t *testing.T) {
	for name, call := range longCalls {
		t.Run(name, func(t *testing.T) {
			s := newServed(t, t.TempDir(), patience{time.Hour, time.Hour})
			ctx, cancel := context.WithCancel(t.Context())
			err := call(ctx, s.client, sync.OnceFunc(func() {
				cancel()
				s.awaitRelease()
			}))
			if !errors.Is(err, context.Canceled) {
				t.Error(err)
			}
		})
	}
}

func TestAnInterruptionStopsTheWork(t *testing.T) {
	s := newServed(t, t.TempDir(), defaultPatience)
	read := func() int64 { return s.db.Stats().Volumes[0].IO.Compaction.ReadBytes }
	must(t, s.client.SetBudget(t.Context(), ratelimit.Budget{BytesPerSec: 20_000, IOPS: ratelimit.NoLimit}))
	before := read()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := s.client.Check(ctx)
		done <- err
	}()
	eventually(t, "the check to begin", func() bool { return read() > before })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// At that budget the check would take minutes, so it must have ended if its stack is gone.
	eventually(t, "the check to end", func() bool { return !running("inspect.CheckOpen") })
	must(t, s.db.SetBudget(ratelimit.Unlimited))
}

func TestEndingServeStopsItsCommands(t *testing.T) {
	s := newServed(t, t.TempDir(), defaultPatience)
	if err := longCalls["scan"](t.Context(), s.client, s.stop); err == nil {
		t.Error("half a scan passed for a whole one")
	}
	if _, err := os.Lstat(filepath.Join(s.dir, socketName)); err == nil {
		t.Error("the socket is still there")
	}
}

func TestAStaleSocketHindersNothing(t *testing.T) {
	leaveSocket := func(dir string) {
		must(t, withSocketPath(dir, func(path string) error {
			l, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
			if err != nil {
				return err
			}
			l.SetUnlinkOnClose(false)
			return l.Close()
		}))
	}
	dir, backup, restored := t.TempDir(), t.TempDir(), t.TempDir()
	leaveSocket(dir)
	leaveSocket(restored)
	if _, err := Dial(t.Context(), dir); !errors.Is(err, ErrNotServed) {
		t.Fatal(err)
	}
	s := newServed(t, dir, defaultPatience)
	_, err := s.client.Backup(t.Context(), backup)
	must(t, err)
	must(t, db.Restore(t.Context(), backup, restored, db.Options{}))
	_, err = db.Check(t.Context(), restored, db.Options{})
	must(t, err)
}

func TestOneServerForAStore(t *testing.T) {
	first := newServed(t, t.TempDir(), defaultPatience)
	if err := Serve(t.Context(), first.db); err == nil || !strings.Contains(err.Error(), "already") {
		t.Errorf("a second Serve: %v", err)
	}
	must(t, first.db.Close())
	if _, err := Dial(t.Context(), first.dir); !errors.Is(err, ErrNotServed) {
		t.Errorf("after Close: %v", err)
	}
	second := newServed(t, first.dir, defaultPatience)
	first.stop()
	_, err := second.client.Lookup(t.Context(), []byte("key0001"))
	must(t, err)
}

func TestLongPathWithoutProc(t *testing.T) {
	s := newServed(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50)), defaultPatience)
	must(t, withLinkTo(s.dir, func(path string) error {
		conn, err := net.Dial("unix", path)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
}

func TestErrorsKeepTheirKinds(t *testing.T) {
	s := newServed(t, t.TempDir(), defaultPatience)
	if _, err := s.client.Lookup(t.Context(), []byte("missing")); err != db.ErrNotFound {
		t.Error(err)
	}
	must(t, os.Truncate(filepath.Join(s.dir, "MANIFEST"), 10))
	if report, err := s.client.Check(t.Context()); !errors.Is(err, db.ErrCorrupt) || len(report.Problems) != 1 {
		t.Error(report, err)
	}
}

func FuzzRequest(f *testing.F) {
	d, err := db.Open(f.Context(), f.TempDir(), db.Options{Create: true})
	must(f, err)
	f.Cleanup(func() { _ = d.Close() })
	h := &handler{db: d, store: Local(d), patience: defaultPatience}
	var sample bytes.Buffer
	must(f, gob.NewEncoder(&sample).Encode(request{Key: []byte("k"), Range: db.Range{Limit: 1}, Piece: "p"}))
	f.Add(sample.Bytes())
	f.Add([]byte("nonsense"))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, name := range []string{"lookup", "walk", "piece"} { // not those that write where they are told
			w := httptest.NewRecorder()
			h.ServeHTTP(w, httptest.NewRequest("POST", "/v1/"+name, bytes.NewReader(body)))
			if w.Code != 200 && w.Code != 400 {
				t.Errorf("%s: status %d", name, w.Code)
			}
		}
	})
}

func running(function string) bool {
	stacks := make([]byte, 1<<20)
	return bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte(function))
}
