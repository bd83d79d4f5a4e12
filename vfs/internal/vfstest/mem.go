package vfstest

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

// MemSubject returns the root of a new file system in memory.
func MemSubject(t testing.TB) (Subject, *memfs.FS) {
	m := memfs.New()
	return Subject{m, t.Context(), "/"}, m
}

// On strikes every operation of one kind.
func On(kind memfs.OpKind, fault memfs.Fault) memfs.Hook {
	return func(_ context.Context, op memfs.Op) memfs.Fault {
		if op.Kind == kind {
			return fault
		}
		return memfs.Fault{}
	}
}

// SectorsOf returns one sector for each letter, filled with it.
func SectorsOf(letters string) []byte {
	p := vfs.NewBuffer(len(letters) * vfs.SectorBytes).Bytes
	for i := range p {
		p[i] = letters[i/vfs.SectorBytes]
	}
	return p
}

// describe lists the files under dir as name=sectors, with '.' for a sector of zeros.
func describe(m *memfs.FS, dir string) string {
	var files []string
	for _, e := range Must(m.List(context.Background(), dir)) {
		text := dir + e.Name + "="
		if e.IsDir {
			text = describe(m, dir+e.Name+"/")
		} else {
			for s := range slices.Chunk(Must(vfs.ReadFile(context.Background(), m, dir+e.Name)), vfs.SectorBytes) {
				text += string(max(s[0], '.'))
			}
		}
		files = append(files, text)
	}
	return strings.TrimSpace(strings.Join(files, " "))
}

// WantOutcomes checks the whole set of states that a power cut can leave.
func WantOutcomes(t *testing.T, m *memfs.FS, want ...string) {
	t.Helper()
	seen := map[string]bool{}
	for seed := range uint64(300) {
		state := describe(m.Clone().AfterPowerCut(seed), "")
		if again := describe(m.Clone().AfterPowerCut(seed), ""); again != state {
			t.Fatalf("seed %d gave %q, then %q", seed, state, again)
		}
		seen[state] = true
	}
	slices.Sort(want)
	if got := slices.Sorted(maps.Keys(seen)); !slices.Equal(got, want) {
		t.Fatalf("a power cut can leave %q, want %q", got, want)
	}
}
