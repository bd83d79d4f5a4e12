package engine

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

func TestDirectReadsReturnTheFile(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	rng := rand.New(source)
	content := make([]byte, 3*compactionReadBytes+123)
	_, _ = source.Read(content)
	path := filepath.Join(t.TempDir(), "000001.sst")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, option := range []vfs.OpenOption{vfs.RandomReadsOption, vfs.SequentialReadsOption} {
		f, err := (&readAheadFS{FS: directFS{vfs.Default}}).Open(path, option)
		if err != nil {
			t.Fatal(err)
		}
		if flags, err := unix.FcntlInt(f.(*readAheadFile).File.(directFile).direct.Fd(), unix.F_GETFL, 0); err != nil || flags&unix.O_DIRECT == 0 {
			t.Errorf("flags are %#x, %v; want O_DIRECT", flags, err)
		}
		for i := range 400 {
			offset := rng.IntN(len(content))
			want := content[offset:min(offset+1+rng.IntN(20_000), len(content))]
			if i%4 == 0 {
				if err := f.Prefetch(int64(offset), 10_000); err != nil {
					t.Fatal(err)
				}
			}
			got := make([]byte, len(want))
			if _, err := f.ReadAt(got, int64(offset)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("wrong %d bytes at %d: %v", len(want), offset, err)
			}
		}
		if _, err := f.ReadAt(make([]byte, 2), int64(len(content)-1)); err == nil {
			t.Error("read past the end")
		}
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	}
}
