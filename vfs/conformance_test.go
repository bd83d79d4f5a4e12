package vfs_test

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
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/internal/vfstest"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	systems := map[string]func() vfs.FS{
		"OS":       vfs.OS,
		"Fallback": func() vfs.FS { return vfs.Fallback() },
		"Buffered": vfs.Buffered,
		"Mem":      func() vfs.FS { return memfs.New() },
		"Limit":    func() vfs.FS { return vfs.Limit(memfs.New(), ratelimit.New(ratelimit.Unlimited, ratelimit.Config{})) },
		"Emulate":  func() vfs.FS { return emulate.New(vfs.OS(), vfstest.Must(emulate.ParseProfile("io2"))) },
	}
	cases := map[string]func(*testing.T, vfstest.Subject){
		"names": testNames, "missing": testMissing, "sectors": testSectors, "sizes": testSizes,
		"refusals": testRefusals, "locks": testLocks, "streams": testStreams, "concurrent": testConcurrent,
	}
	for system, newFS := range systems {
		for name, test := range cases {
			t.Run(system+"/"+name, func(t *testing.T) {
				s := vfstest.Subject{FS: newFS(), Ctx: t.Context(), Dir: filepath.Join(t.TempDir(), "a", "b")}
				vfstest.Check(t, s.MkdirAll(s.Ctx, s.Dir))
				test(t, s)
			})
		}
	}
}

func testNames(t *testing.T, s vfstest.Subject) {
	vfstest.Check(t, s.MkdirAll(s.Ctx, s.Dir))
	vfstest.Check(t, s.MkdirAll(s.Ctx, s.Path("sub")))
	vfstest.Check(t, vfs.WriteFile(s.Ctx, s, s.Path("one"), []byte("1")))
	vfstest.Check(t, vfs.WriteFile(s.Ctx, s, s.Path("two"), []byte("22")))
	vfstest.WantErr(t, vfstest.ErrOf(s.Create(s.Ctx, s.Path("one"), vfs.SyncLater)), fs.ErrExist)
	vfstest.WantErr(t, s.Link(s.Ctx, s.Path("one"), s.Path("two")), fs.ErrExist)
	vfstest.Check(t, s.Link(s.Ctx, s.Path("one"), s.Path("sub/link")))
	vfstest.Check(t, s.Rename(s.Ctx, s.Path("two"), s.Path("one")))
	if s.Remove(s.Ctx, s.Path("sub")) == nil || s.MkdirAll(s.Ctx, s.Path("one")) == nil {
		t.Fatal("removed a full directory, or took a file for a directory")
	}
	vfstest.Check(t, s.Rename(s.Ctx, s.Path("sub"), s.Path("moved")))
	vfstest.Check(t, s.SyncDir(s.Ctx, s.Dir))
	want := []vfs.Entry{{Name: "moved", IsDir: true}, {Name: "one", Bytes: 2}}
	if got := vfstest.Must(s.List(s.Ctx, s.Dir)); !slices.Equal(got, want) {
		t.Fatalf("listed %v, want %v", got, want)
	}

	f := vfstest.Must(s.Open(s.Ctx, s.Path("moved/link")))
	vfstest.Check(t, s.Remove(s.Ctx, s.Path("moved/link")))
	if got := vfstest.Must(vfs.ReadRange(s.Ctx, f, 0, 1)); string(got.Bytes) != "1" {
		t.Fatalf("a removed file reads %q", got.Bytes)
	}
	vfstest.Check(t, f.Close())
	vfstest.Check(t, s.Remove(s.Ctx, s.Path("moved")))
	if vfstest.Must(s.FreeBytes(s.Ctx, s.Dir)) <= 0 {
		t.Fatal("no free space")
	}
}

func testMissing(t *testing.T, s vfstest.Subject) {
	absent := s.Path("absent")
	for i, err := range []error{
		vfstest.ErrOf(s.Open(s.Ctx, absent)), vfstest.ErrOf(s.Create(s.Ctx, s.Path("absent/f"), vfs.SyncLater)),
		vfstest.ErrOf(s.List(s.Ctx, absent)), vfstest.ErrOf(s.FreeBytes(s.Ctx, absent)),
		vfstest.ErrOf(s.Lock(s.Ctx, absent, true)), vfstest.ErrOf(s.Lock(s.Ctx, absent, false)),
		s.Remove(s.Ctx, absent), s.SyncDir(s.Ctx, absent),
		s.Rename(s.Ctx, absent, s.Path("x")), s.Link(s.Ctx, absent, s.Path("x")),
	} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), absent) {
			t.Errorf("call %d: got %v, want ErrNotExist with the path", i, err)
		}
	}
}

func testSectors(t *testing.T, s vfstest.Subject) {
	s.Ctx = context.Background() // calls that cannot be abandoned take a shorter path
	f := s.NewFile(t, "f", vfs.SyncEachWrite)
	want := make([]byte, 3*vfs.MaxRequestBytes)
	for i, span := range [][2]int{{vfs.SectorBytes, len(want)}, {2 * vfs.SectorBytes, 5 * vfs.SectorBytes}} {
		data := vfstest.Noise(byte(i), span[1]-span[0])
		vfstest.Check(t, f.WriteAt(s.Ctx, data, int64(span[0])))
		copy(want[span[0]:], data)
	}
	for _, off := range []int{0, f.ReadAlign(), len(want), len(want) + vfs.SectorBytes} {
		p := vfstest.Noise(9, 2*len(want))
		n, err := f.ReadAt(s.Ctx, p, int64(off))
		if err != io.EOF || !bytes.Equal(p[:n], want[min(off, len(want)):]) {
			t.Fatalf("reading from %d gave %d bytes, %v", off, n, err)
		}
	}
	if n, err := f.ReadAt(s.Ctx, vfstest.Noise(9, len(want)), 0); n != len(want) || err != nil {
		t.Fatalf("reading exactly to the end gave %d bytes, %v", n, err)
	}
}

func testSizes(t *testing.T, s vfstest.Subject) {
	f := s.NewFile(t, "f", vfs.SyncLater)
	data := vfstest.Noise(1, 2*vfs.SectorBytes)
	vfstest.Check(t, f.WriteAt(s.Ctx, data, 0))
	vfstest.Check(t, f.Truncate(s.Ctx, 100))
	vfstest.Check(t, f.Allocate(s.Ctx, 10_000))
	vfstest.Check(t, f.Allocate(s.Ctx, 1))
	vfstest.Check(t, f.Sync(s.Ctx))
	vfstest.WantFile(t, s, s.Path("f"), append(data[:100], make([]byte, 9_900)...))
	for _, n := range []int{2, 1 << 30} {
		vfstest.WantErr(t, vfstest.ErrOf(vfs.ReadRange(s.Ctx, f, 9_999, n)), io.ErrUnexpectedEOF)
	}
}

func testRefusals(t *testing.T, s vfstest.Subject) {
	f := s.NewFile(t, "f", vfs.SyncLater)
	p := vfstest.Noise(1, 2*vfs.SectorBytes)
	for _, bad := range []vfs.Transfer{
		{File: f, Bytes: p[:100]}, {File: f, Bytes: p, Offset: 100},
		{File: f, Bytes: p[1:][:vfs.SectorBytes]}, {File: f, Bytes: p, Offset: -vfs.SectorBytes},
	} {
		vfstest.WantErr(t, vfstest.ErrOf(bad.Run(s.Ctx)), vfs.ErrMisaligned)
		bad.Write = true
		vfstest.WantErr(t, vfstest.ErrOf(bad.Run(s.Ctx)), vfs.ErrMisaligned)
	}
	vfstest.WantErr(t, f.WriteAt(s.Ctx, p[:vfs.MinReadAlign], 0), vfs.ErrMisaligned)

	ended, cancel := context.WithCancel(s.Ctx)
	cancel()
	vfstest.WantErr(t, f.WriteAt(ended, p, 0), context.Canceled)
	vfstest.WantErr(t, s.Remove(ended, s.Path("f")), context.Canceled)

	reader := vfstest.Must(s.Open(s.Ctx, s.Path("f")))
	vfstest.WantErr(t, reader.WriteAt(s.Ctx, p, 0), fs.ErrPermission)
	vfstest.WantErr(t, reader.Truncate(s.Ctx, 1), fs.ErrPermission)
	vfstest.Check(t, reader.Close())
	vfstest.WantErr(t, vfstest.ErrOf(reader.ReadAt(s.Ctx, p, 0)), fs.ErrClosed)
	vfstest.WantErr(t, vfstest.ErrOf(reader.Size(s.Ctx)), fs.ErrClosed)
	vfstest.WantErr(t, reader.Close(), fs.ErrClosed)
	vfstest.WantFile(t, s, s.Path("f"), nil)
}

func testLocks(t *testing.T, s vfstest.Subject) {
	writer := vfstest.Must(s.Lock(s.Ctx, s.Dir, false))
	for _, shared := range []bool{false, true, false} { // a failed try drops nothing
		vfstest.WantErr(t, vfstest.ErrOf(s.Lock(s.Ctx, s.Dir, shared)), vfs.ErrLocked)
	}
	vfstest.Check(t, writer.Close())
	for _, reader := range []io.Closer{vfstest.Must(s.Lock(s.Ctx, s.Dir, true)), vfstest.Must(s.Lock(s.Ctx, s.Dir, true))} {
		vfstest.WantErr(t, vfstest.ErrOf(s.Lock(s.Ctx, s.Dir, false)), vfs.ErrLocked)
		vfstest.Check(t, reader.Close())
	}
	vfstest.Check(t, vfstest.Must(s.Lock(s.Ctx, s.Dir, false)).Close())
}

func testStreams(t *testing.T, s vfstest.Subject) {
	for i, c := range []struct{ size, hint int }{
		{0, 0}, {1, 1 << 20}, {vfs.SectorBytes, 0}, {vfs.MaxRequestBytes, vfs.MaxRequestBytes},
		{vfs.MaxRequestBytes + 1, 4 << 20}, {9*vfs.MaxRequestBytes - 7, 2 * vfs.MaxRequestBytes},
	} {
		name, want := string(rune('a'+i)), vfstest.Noise(byte(i), c.size)
		w := vfs.NewWriter(s.Ctx, s.NewFile(t, name, vfs.SyncLater), int64(c.hint))
		for piece := range slices.Chunk(want, 100_003) {
			vfstest.Must(w.Write(piece))
		}
		vfstest.Check(t, w.Finish())
		if w.Offset() != int64(c.size) {
			t.Fatalf("offset %d after %d bytes", w.Offset(), c.size)
		}
		vfstest.WantFile(t, s, s.Path(name), want)
	}
	vfstest.Check(t, vfs.WriteFile(s.Ctx, s, s.Path("x.tmp"), []byte("stale")))
	vfstest.Check(t, vfs.WriteFile(s.Ctx, s, s.Path("x"), []byte("new")))
	vfstest.WantFile(t, s, s.Path("x"), []byte("new"))
}

// testConcurrent has more readers than requests, and abandons some of their reads.
func testConcurrent(t *testing.T, s vfstest.Subject) {
	want := vfstest.Noise(1, 1<<20)
	f := s.NewFile(t, "f", vfs.SyncLater)
	vfstest.Check(t, f.WriteAt(s.Ctx, want, 0))
	var readers sync.WaitGroup
	for seed := range uint64(2 * vfs.MaxReads) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := range 10 {
				ctx, cancel := context.WithCancel(s.Ctx)
				impatient := i%3 == 0
				if impatient {
					go cancel()
				}
				n := random.IntN(20_000)
				off := random.IntN(len(want) - n)
				b, err := vfs.ReadRange(ctx, f, int64(off), n)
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
