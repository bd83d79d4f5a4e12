// Package vfstest holds what the tests of vfs and its subpackages share.
package vfstest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/sluice/sluice/vfs"
)

// Must unwraps a result that the test cannot go on without.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantErr ends the test unless err matches want.
func WantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// ErrOf drops a result and keeps its error.
func ErrOf[T any](_ T, err error) error { return err }

// Noise returns n aligned bytes that depend on seed.
func Noise(seed byte, n int) []byte {
	p := vfs.NewBuffer(n).Bytes
	Must(rand.NewChaCha8([32]byte{seed}).Read(p))
	return p
}

// WantFile ends the test unless path holds want.
func WantFile(t testing.TB, fsys vfs.FS, path string, want []byte) {
	t.Helper()
	got, err := vfs.ReadFile(t.Context(), fsys, path)
	Check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("%s holds %d bytes that differ from the %d wanted", path, len(got), len(want))
	}
}

// Subject is a file system under test, with an empty directory in it.
type Subject struct {
	vfs.FS
	Ctx context.Context
	Dir string
}

// Path returns the path of name in the directory.
func (s Subject) Path(name string) string { return filepath.Join(s.Dir, name) }

// NewFile creates a file that is closed when the test ends.
func (s Subject) NewFile(t testing.TB, name string, mode vfs.WriteMode) vfs.File {
	f := Must(s.Create(s.Ctx, s.Path(name), mode))
	t.Cleanup(func() { Check(t, f.Close()) })
	return f
}

// WantNear fails the test unless got is within a share of want.
func WantNear[T int64 | time.Duration](t *testing.T, what string, got, want T, tolerance float64) {
	t.Helper()
	if ratio := float64(got) / float64(want); ratio < 1-tolerance || ratio > 1+tolerance {
		t.Errorf("%s: got %v, want about %v", what, got, want)
	}
}
