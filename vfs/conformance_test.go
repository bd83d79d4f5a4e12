package vfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/sluice/sluice/ratelimit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// must unwraps a result that the test cannot go on without.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func errOf[T any](_ T, err error) error { return err }

// noise returns n aligned bytes that depend on seed.
func noise(seed byte, n int) []byte {
	p := NewBuffer(n).Bytes
	must(rand.NewChaCha8([32]byte{seed}).Read(p))
	return p
}

func wantFile(t testing.TB, fsys FS, path string, want []byte) {
	t.Helper()
	got, err := ReadFile(t.Context(), fsys, path)
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes that differ from the %d wanted", path, len(got), len(want))
	}
}

// subject is a file system under test, with an empty directory in it.
type subject struct {
	FS
	ctx context.Context
	dir string
}

func (s subject) path(name string) string { return filepath.Join(s.dir, name) }

func (s subject) create(t testing.TB, name string, mode WriteMode) File {
	f := must(s.Create(s.ctx, s.path(name), mode))
	t.Cleanup(func() { check(t, f.Close()) })
	return f
}

func TestConformance(t *testing.T) {
	systems := map[string]func() FS{
		"OS":       OS,
		"Fallback": func() FS { return newOS(drainCache) },
		"Buffered": Buffered,
		"Mem":      func() FS { return NewMem() },
		"Limit":    func() FS { return Limit(NewMem(), ratelimit.New(ratelimit.Unlimited, ratelimit.Config{})) },
		"Emulate":  func() FS { return Emulate(OS(), must(ParseProfile("io2"))) },
	}
	cases := map[string]func(*testing.T, subject){
		"names": testNames, "missing": testMissing, "sectors": testSectors, "sizes": testSizes,
		"refusals": testRefusals, "locks": testLocks, "streams": testStreams, "concurrent": testConcurrent,
	}
	for system, newFS := range systems {
		for name, test := range cases {
			t.Run(system+"/"+name, func(t *testing.T) {
				s := subject{newFS(), t.Context(), filepath.Join(t.TempDir(), "a", "b")}
				check(t, s.MkdirAll(s.ctx, s.dir))
				test(t, s)
			})
		}
	}
}

func testNames(t *testing.T, s subject) {
	check(t, s.MkdirAll(s.ctx, s.dir))
	check(t, s.MkdirAll(s.ctx, s.path("sub")))
	check(t, WriteFile(s.ctx, s, s.path("one"), []byte("1")))
	check(t, WriteFile(s.ctx, s, s.path("two"), []byte("22")))
	wantErr(t, errOf(s.Create(s.ctx, s.path("one"), SyncLater)), fs.ErrExist)
	wantErr(t, s.Link(s.ctx, s.path("one"), s.path("two")), fs.ErrExist)
	check(t, s.Link(s.ctx, s.path("one"), s.path("sub/link")))
	check(t, s.Rename(s.ctx, s.path("two"), s.path("one")))
	if s.Remove(s.ctx, s.path("sub")) == nil || s.MkdirAll(s.ctx, s.path("one")) == nil {
		t.Fatal("removed a full directory, or took a file for a directory")
	}
	check(t, s.Rename(s.ctx, s.path("sub"), s.path("moved")))
	check(t, s.SyncDir(s.ctx, s.dir))
	want := []Entry{{Name: "moved", IsDir: true}, {Name: "one", Bytes: 2}}
	if got := must(s.List(s.ctx, s.dir)); !slices.Equal(got, want) {
		t.Fatalf("listed %v, want %v", got, want)
	}

	f := must(s.Open(s.ctx, s.path("moved/link")))
	check(t, s.Remove(s.ctx, s.path("moved/link")))
	if got := must(ReadRange(s.ctx, f, 0, 1)); string(got.Bytes) != "1" {
		t.Fatalf("a removed file reads %q", got.Bytes)
	}
	check(t, f.Close())
	check(t, s.Remove(s.ctx, s.path("moved")))
	if must(s.FreeBytes(s.ctx, s.dir)) <= 0 {
		t.Fatal("no free space")
	}
}

func testMissing(t *testing.T, s subject) {
	absent := s.path("absent")
	for i, err := range []error{
		errOf(s.Open(s.ctx, absent)), errOf(s.Create(s.ctx, s.path("absent/f"), SyncLater)),
		errOf(s.List(s.ctx, absent)), errOf(s.FreeBytes(s.ctx, absent)),
		errOf(s.Lock(s.ctx, absent, true)), errOf(s.Lock(s.ctx, absent, false)),
		s.Remove(s.ctx, absent), s.SyncDir(s.ctx, absent),
		s.Rename(s.ctx, absent, s.path("x")), s.Link(s.ctx, absent, s.path("x")),
	} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), absent) {
			t.Errorf("call %d: got %v, want ErrNotExist with the path", i, err)
		}
	}
}

func testSectors(t *testing.T, s subject) {
	s.ctx = context.Background() // calls that cannot be abandoned take a shorter path
	f := s.create(t, "f", SyncEachWrite)
	want := make([]byte, 3*MaxRequestBytes)
	for i, span := range [][2]int{{SectorBytes, len(want)}, {2 * SectorBytes, 5 * SectorBytes}} {
		data := noise(byte(i), span[1]-span[0])
		check(t, f.WriteAt(s.ctx, data, int64(span[0])))
		copy(want[span[0]:], data)
	}
	for _, off := range []int{0, f.ReadAlign(), len(want), len(want) + SectorBytes} {
		p := noise(9, 2*len(want))
		n, err := f.ReadAt(s.ctx, p, int64(off))
		if err != io.EOF || !bytes.Equal(p[:n], want[min(off, len(want)):]) {
			t.Fatalf("reading from %d gave %d bytes, %v", off, n, err)
		}
	}
	if n, err := f.ReadAt(s.ctx, noise(9, len(want)), 0); n != len(want) || err != nil {
		t.Fatalf("reading exactly to the end gave %d bytes, %v", n, err)
	}
}

func testSizes(t *testing.T, s subject) {
	f := s.create(t, "f", SyncLater)
	data := noise(1, 2*SectorBytes)
	check(t, f.WriteAt(s.ctx, data, 0))
	check(t, f.Truncate(s.ctx, 100))
	check(t, f.Allocate(s.ctx, 10_000))
	check(t, f.Allocate(s.ctx, 1))
	check(t, f.Sync(s.ctx))
	wantFile(t, s, s.path("f"), append(data[:100], make([]byte, 9_900)...))
	for _, n := range []int{2, 1 << 30} {
		wantErr(t, errOf(ReadRange(s.ctx, f, 9_999, n)), io.ErrUnexpectedEOF)
	}
}

func testRefusals(t *testing.T, s subject) {
	f := s.create(t, "f", SyncLater)
	p := noise(1, 2*SectorBytes)
	for _, bad := range []transfer{{f, p[:100], 0, false}, {f, p, 100, false}, {f, p[1:][:SectorBytes], 0, false}, {f, p, -SectorBytes, false}} {
		wantErr(t, errOf(bad.run(s.ctx)), errMisaligned)
		bad.write = true
		wantErr(t, errOf(bad.run(s.ctx)), errMisaligned)
	}
	wantErr(t, f.WriteAt(s.ctx, p[:minReadAlign], 0), errMisaligned)

	ended, cancel := context.WithCancel(s.ctx)
	cancel()
	wantErr(t, f.WriteAt(ended, p, 0), context.Canceled)
	wantErr(t, s.Remove(ended, s.path("f")), context.Canceled)

	reader := must(s.Open(s.ctx, s.path("f")))
	wantErr(t, reader.WriteAt(s.ctx, p, 0), fs.ErrPermission)
	wantErr(t, reader.Truncate(s.ctx, 1), fs.ErrPermission)
	check(t, reader.Close())
	wantErr(t, errOf(reader.ReadAt(s.ctx, p, 0)), fs.ErrClosed)
	wantErr(t, errOf(reader.Size(s.ctx)), fs.ErrClosed)
	wantErr(t, reader.Close(), fs.ErrClosed)
	wantFile(t, s, s.path("f"), nil)
}

func testLocks(t *testing.T, s subject) {
	writer := must(s.Lock(s.ctx, s.dir, false))
	for _, shared := range []bool{false, true, false} { // a failed try drops nothing
		wantErr(t, errOf(s.Lock(s.ctx, s.dir, shared)), ErrLocked)
	}
	check(t, writer.Close())
	for _, reader := range []io.Closer{must(s.Lock(s.ctx, s.dir, true)), must(s.Lock(s.ctx, s.dir, true))} {
		wantErr(t, errOf(s.Lock(s.ctx, s.dir, false)), ErrLocked)
		check(t, reader.Close())
	}
	check(t, must(s.Lock(s.ctx, s.dir, false)).Close())
}

func testStreams(t *testing.T, s subject) {
	for i, c := range []struct{ size, hint int }{
		{0, 0}, {1, 1 << 20}, {SectorBytes, 0}, {MaxRequestBytes, MaxRequestBytes},
		{MaxRequestBytes + 1, 4 << 20}, {9*MaxRequestBytes - 7, 2 * MaxRequestBytes},
	} {
		name, want := string(rune('a'+i)), noise(byte(i), c.size)
		w := NewWriter(s.ctx, s.create(t, name, SyncLater), int64(c.hint))
		for piece := range slices.Chunk(want, 100_003) {
			must(w.Write(piece))
		}
		check(t, w.Finish())
		if w.Offset() != int64(c.size) {
			t.Fatalf("offset %d after %d bytes", w.Offset(), c.size)
		}
		wantFile(t, s, s.path(name), want)
	}
	check(t, WriteFile(s.ctx, s, s.path("x.tmp"), []byte("stale")))
	check(t, WriteFile(s.ctx, s, s.path("x"), []byte("new")))
	wantFile(t, s, s.path("x"), []byte("new"))
}

// testConcurrent has more readers than requests, and abandons some of their reads.
func testConcurrent(t *testing.T, s subject) {
	want := noise(1, 1<<20)
	f := s.create(t, "f", SyncLater)
	check(t, f.WriteAt(s.ctx, want, 0))
	var readers sync.WaitGroup
	for seed := range uint64(2 * maxReads) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range 10 {
				ctx, cancel := context.WithCancel(s.ctx)
				impatient := i%3 == 0
				if impatient {
					go cancel()
				}
				n := random.IntN(20_000)
				off := random.IntN(len(want) - n)
				b, err := ReadRange(ctx, f, int64(off), n)
				cancel()
				if impatient && errors.Is(err, context.Canceled) {
					continue
				}
				if err != nil || !bytes.Equal(b.Bytes, want[off:off+n]) {
					t.Errorf("%d bytes at %d are wrong; error %v", n, off, err)
				}
				b.Release()
			}
		})
	}
	readers.Wait()
}
