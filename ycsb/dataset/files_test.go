package dataset

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, contents ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i, text := range contents {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSmallFilesAreUsedWhole(t *testing.T) {
	s, err := FromFiles([]string{writeFiles(t, "the first file, ", "", "and the last one")}, Fixed(12))
	if err != nil {
		t.Fatal(err)
	}
	if want := "the first file, and the last one"; string(s.pool) != want {
		t.Errorf("pool is %q, want %q", s.pool, want)
	}
	if key := []byte("k"); !s.Verify(key, s.Append(nil, key, 1)) {
		t.Error("rejected its own value")
	}
}

func TestLargeFilesAreSampledEvenly(t *testing.T) {
	dir := writeFiles(t, strings.Repeat("x", poolBytes+1), strings.Repeat("y", poolBytes+1))
	s, err := FromFiles([]string{dir}, Fixed(1024))
	if err != nil {
		t.Fatal(err)
	}
	for _, letter := range []string{"x", "y"} {
		if n := bytes.Count(s.pool, []byte(letter)); n < poolBytes/2-sampleBytes {
			t.Errorf("%d bytes of %s in the pool, want about half of %d", n, letter, poolBytes)
		}
	}
}

func TestFromFilesNamesTheCause(t *testing.T) {
	dir := writeFiles(t, "short")
	for path, want := range map[string]string{dir: "hold 5 bytes", filepath.Join(dir, "absent"): "absent"} {
		if _, err := FromFiles([]string{path}, Fixed(100)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("FromFiles(%s) = %v, want an error with %q", path, err, want)
		}
	}
}
