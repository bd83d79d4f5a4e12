package vfs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/ratelimit"
)

// writeCached returns a file that was written with KeepCached, and its contents.
func writeCached(t *testing.T, fs FS, size int) (CachedFile, []byte) {
	t.Helper()
	data, path := make([]byte, size), filepath.Join(t.TempDir(), "table")
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	out, err := fs.Create(t.Context(), path, KeepCached)
	if err != nil {
		t.Fatal(err)
	}
	w := NewWriter(t.Context(), out, 0)
	_, _ = w.Write(data) // Finish repeats the error
	if err := errors.Join(w.Finish(), out.Close()); err != nil {
		t.Fatal(err)
	}
	f, err := OpenCached(t.Context(), fs, path)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this file system cannot tell a hit from a miss")
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f, data
}

func TestKeepCachedLeavesCleanPages(t *testing.T) {
	f, data := writeCached(t, OS(), 1<<20)
	if got := make([]byte, len(data)); !f.TryRead(got, 0) || !bytes.Equal(got, data) {
		t.Error("what was written is not in the page cache")
	}
	var stat unix.Cachestat_t
	if err := unix.Cachestat(uint(f.(*osCachedFile).file.fd), &unix.CachestatRange{}, &stat, 0); err == nil && stat.Dirty+stat.Writeback > 0 {
		t.Errorf("with no sync, the kernel still has writing to do: %+v", stat)
	}
}

func TestKernelReadsOnlyWhatWasPaidFor(t *testing.T) {
	limiter := ratelimit.New(ratelimit.Budget{BytesPerSec: 1 << 30, IOPS: 100_000}, ratelimit.Config{})
	f, data := writeCached(t, Limit(OS(), limiter), 8<<20)
	whole, random := Span{0, f.Size()}, rand.New(rand.NewPCG(1, 1))
	if f.Evict(whole); f.CachedBytes(whole) > 0 {
		t.Skip("pages cannot be evicted here")
	}
	for i := range 200 {
		off, n := int64(i)*5000, 5000 // in order at first, which invites read-ahead
		if i >= 100 {
			off, n = random.Int64N(7<<20), 1+random.IntN(1<<random.IntN(20))
		}
		got := make([]byte, n)
		if !f.TryRead(got, off) {
			b, _, err := ReadThrough(t.Context(), f, off, n, i%2 == 0)
			if err != nil {
				t.Fatal(err)
			}
			got = b.Bytes
		}
		if !bytes.Equal(got, data[off:][:n]) {
			t.Fatalf("wrong bytes at %d", off)
		}
		f.TryRead(got, 7<<20) // mostly fails
		if cached, paid := f.CachedBytes(whole), limiter.Stats().Total().ReadBytes; cached > paid {
			t.Fatalf("after read %d, %d bytes are cached and %d were paid for", i, cached, paid)
		}
	}
	if _, _, err := ReadThrough(t.Context(), f, f.Size()-1, 2, true); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a read past the end gave %v", err)
	}
}

func TestCountsCachedPagesWithoutCachestat(t *testing.T) {
	f, _ := writeCached(t, OS(), 1<<20)
	f.(*osCachedFile).hasCachestat = false
	if got := f.CachedBytes(Span{1 << 19, 2 << 20}); got != 1<<19 {
		t.Errorf("%d bytes of the second half are cached", got)
	}
}

func TestSpareMemoryHeedsContainerLimits(t *testing.T) {
	const machine = 8 << 30
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, machine},
		"a parent's limit": {map[string]string{
			"proc/self/cgroup": "0::/pod/app\n", "sys/fs/cgroup/pod/app/memory.max": "max\n",
			"sys/fs/cgroup/pod/memory.max": "1000000\n", "sys/fs/cgroup/pod/memory.current": "900000\n",
			"sys/fs/cgroup/pod/memory.stat": "anon 300000\ninactive_file 400000\nactive_file 200000\n",
		}, 700_000},
		"version 1, mounted at the group": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/docker/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1000000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "500000\n",
			"sys/fs/cgroup/memory/memory.stat": "total_inactive_file 100000\n",
		}, 600_000},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\n")}}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := spareMemory(root); got != c.want {
			t.Errorf("%s: %d bytes, want %d", name, got, c.want)
		}
	}
}
