package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

const dir = "/store"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDisk(t *testing.T) *memfs.FS {
	disk := memfs.New()
	must(t, disk.MkdirAll(t.Context(), dir))
	return disk
}

// history makes manifests, each from the last.
type history struct {
	*rand.Rand
	sampleBytes int // in each table
	nextNum     uint64
}

func newHistory(sampleBytes int) *history {
	return &history{Rand: rand.New(rand.NewPCG(1, 1)), sampleBytes: sampleBytes}
}

func spanAt(n int) keys.Span {
	return keys.Span{Start: fmt.Appendf(nil, "%08d", n), End: fmt.Appendf(nil, "%08d~", n)}
}

func (h *history) table(at int) *Table {
	h.nextNum++
	sample := bytes.Repeat([]byte{byte(h.Uint32())}, h.sampleBytes)
	meta := sstable.Meta{ID: h.Uint64(), Bytes: 64 << 20, Entries: 1, Span: spanAt(at), Samples: [][]byte{sample}}
	return &Table{Meta: meta, Num: h.nextNum}
}

func (h *history) level(tables int) (level []*Table) {
	for i := range tables {
		level = append(level, h.table(i))
	}
	return level
}

// next changes any of the lists.
func (h *history) next(m *Manifest) *Manifest {
	m = m.Clone()
	m.FlushedSeq++
	level := h.IntN(len(m.Levels) + 1)
	switch n := h.IntN(20); {
	case n < 7 || level == len(m.Levels):
		m.Levels = slices.Insert(m.Levels, level, h.level(h.IntN(12)))
	case n < 10:
		m.Levels = slices.Delete(m.Levels, level, level+1)
	case n < 13:
		m.Levels[level] = slices.DeleteFunc(m.Levels[level], func(*Table) bool { return h.IntN(3) == 0 })
		m.Levels[0], m.Levels[level] = m.Levels[level], m.Levels[0]
	case n < 16:
		for range h.IntN(50) {
			m.Deletes = m.Deletes.With(rangedel.Fragment{Span: spanAt(h.IntN(1000)), Seq: m.FlushedSeq})
		}
	case n < 17:
		m.Deletes = m.Deletes.Without(keys.Span{Start: spanAt(h.IntN(500)).Start, End: spanAt(500 + h.IntN(500)).End})
	case n < 18:
		m.Books = append(m.Books, []byte{byte(h.IntN(3))})
	default:
		m.Fences = [][]byte{spanAt(h.IntN(2)).Start, spanAt(2).Start, spanAt(3 + h.IntN(2)).Start}
	}
	return m
}

func expectStored(t *testing.T, disk vfs.FS, anyOf ...*Manifest) *Manifest {
	t.Helper()
	got, err := Load(t.Context(), disk, dir)
	must(t, err)
	if !slices.ContainsFunc(anyOf, func(m *Manifest) bool { return bytes.Equal(m.Encode(), got.Encode()) }) {
		t.Fatalf("the manifest at %d was not read back", anyOf[0].FlushedSeq)
	}
	return got
}

func expectNoLeftovers(t *testing.T, disk vfs.FS, m *Manifest) {
	t.Helper()
	entries, err := disk.List(t.Context(), dir)
	must(t, err)
	for _, e := range entries {
		if e.Name != Name && !m.HasPart(e.Name) {
			t.Fatalf("%s was left", e.Name)
		}
	}
}

func TestUpdatesAreReadBack(t *testing.T) {
	h, disk, m := newHistory(1000), newDisk(t), &Manifest{StoreID: 7}
	mostParts := 0
	for range 150 {
		m = h.next(m)
		before, modelled := disk.Stats().WriteBytes, m.Clone().ModelUpdate()
		must(t, m.Update(t.Context(), disk, dir))
		// A part's id is random, so a varint of it may be a byte shorter, and tip a file into another sector.
		if written := disk.Stats().WriteBytes - before; max(written-modelled, modelled-written) > vfs.SectorBytes {
			t.Fatalf("%d bytes were written, and %d modelled", written, modelled)
		}
		loaded := expectStored(t, disk, m)
		expectNoLeftovers(t, disk, m)
		mostParts = max(mostParts, len(m.stored.parts))
		if h.IntN(10) == 0 { // as after a restart
			m = loaded
		}
	}
	if mostParts < 3 || mostParts > 8 {
		t.Errorf("there were up to %d parts", mostParts)
	}
	m.Levels, m.Deletes = nil, rangedel.Set{}
	must(t, m.Update(t.Context(), disk, dir))
	if expectNoLeftovers(t, disk, m); m.stored.bytes() != vfs.SectorBytes {
		t.Errorf("an emptied store keeps %d bytes", m.stored.bytes())
	}
}

// strike gives the nth operation from now a fault.
func strike(disk *memfs.FS, n int, fault memfs.Fault) {
	disk.SetHook(func(context.Context, memfs.Op) memfs.Fault {
		if n--; n == -1 {
			return fault
		}
		return memfs.Fault{}
	})
}

func TestFaultAtEveryStepOfAnUpdate(t *testing.T) {
	h, disk, old := newHistory(4000), newDisk(t), &Manifest{StoreID: 7}
	must(t, old.Update(t.Context(), disk, dir))
	for step := range 6 {
		next, before := h.next(old), disk.Clone()
		m, opsBefore := next.Clone(), disk.Stats().Ops
		must(t, m.Update(t.Context(), disk, dir))
		for op := range int(disk.Stats().Ops - opsBefore) {
			for _, after := range []bool{false, true} {
				cut := before.Clone()
				strike(cut, op, memfs.Fault{CutPower: true, After: after})
				possible := []*Manifest{next}
				if next.Clone().Update(t.Context(), cut, dir) != nil {
					possible = append(possible, old)
				}
				expectStored(t, cut.AfterPowerCut(uint64(step+op)), possible...)

				full, retried := before.Clone(), next.Clone()
				strike(full, op, memfs.Fault{Err: vfs.ErrNoSpace, After: after})
				if retried.Update(t.Context(), full, dir) != nil {
					expectStored(t, full, next, old)
					must(t, retried.Update(t.Context(), full, dir))
					expectNoLeftovers(t, full, retried)
				}
				expectStored(t, full.AfterPowerCut(0), next)
			}
		}
		old = m
	}
	if len(old.stored.parts) == 0 {
		t.Error("no part was written")
	}
}

// withTwoParts returns a disk, the manifest on it, and the paths of its parts.
func withTwoParts(t *testing.T) (*memfs.FS, *Manifest, []string) {
	h, disk, m := newHistory(1000), newDisk(t), &Manifest{StoreID: 7}
	for _, tables := range []int{80, 20, 1} {
		m.Levels = append(m.Levels, h.level(tables))
		must(t, m.Update(t.Context(), disk, dir))
	}
	if len(m.stored.parts) != 2 {
		t.Fatalf("%d parts", len(m.stored.parts))
	}
	return disk, m, []string{path.Join(dir, m.stored.parts[0].name.String()), path.Join(dir, m.stored.parts[1].name.String())}
}

func TestAnyFlawInAPartIsDamage(t *testing.T) {
	sound, _, parts := withTwoParts(t)
	ctx := t.Context()
	for i, file := range parts {
		data, err := vfs.ReadFile(ctx, sound, file)
		must(t, err)
		other, err := vfs.ReadFile(ctx, sound, parts[1-i])
		must(t, err)
		for name, spoil := range map[string]func(*memfs.FS) error{
			"missing":     func(disk *memfs.FS) error { return disk.Remove(ctx, file) },
			"flipped bit": func(disk *memfs.FS) error { return disk.FlipBit(file, int64(len(data)/2), 1) },
			"cut short":   func(disk *memfs.FS) error { return vfs.WriteFile(ctx, disk, file, data[:vfs.SectorBytes]) },
			"swapped":     func(disk *memfs.FS) error { return vfs.WriteFile(ctx, disk, file, other) },
		} {
			disk := sound.Clone()
			must(t, spoil(disk))
			_, err := Load(ctx, disk, dir)
			if !errors.Is(err, wire.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), file) {
				t.Errorf("part %d, %s: %v", i, name, err)
			}
		}
	}
}

func TestLoadFollowsAnUpdateThatReplacesAPart(t *testing.T) {
	disk, m, parts := withTwoParts(t)
	m.Levels = m.Levels[1:]
	disk.SetHook(func(ctx context.Context, op memfs.Op) memfs.Fault {
		if op.Kind == memfs.OpOpen && op.Path == parts[0] {
			if err := m.Update(ctx, disk, dir); err != nil {
				t.Error(err)
			}
		}
		return memfs.Fault{}
	})
	expectStored(t, disk, m)
}

// bytesPerFlush models the 16,384 tables of a terabyte, with 100,000 deleted ranges. Each flush of
// 64 MiB adds eight tables and a range, and merges rewrite five times as much, a gigabyte at a step.
func bytesPerFlush(flushes int) (written, whole int64) {
	const flushesPerMerge, ranges = 16, 100_000
	h, m := newHistory(400), new(Manifest)
	m.Levels = [][]*Table{h.level(16_384)}
	var fragments []rangedel.Fragment
	for n := range ranges {
		fragments = append(fragments, rangedel.Fragment{Span: spanAt(n), Seq: 1})
	}
	m.Deletes = rangedel.FromSorted(fragments)
	whole = m.ModelUpdate()
	for flush := 1; flush <= flushes; flush++ {
		m.Levels = append(m.Levels, h.level(8))
		m.Deletes = m.Deletes.With(rangedel.Fragment{Span: spanAt(h.IntN(ranges)), Seq: 2})
		written += m.ModelUpdate()
		if flush%flushesPerMerge != 0 {
			continue
		}
		m.Levels = m.Levels[:1]
		for range 5 {
			first := h.IntN(len(m.Levels[0]) - flushesPerMerge)
			for i := first; i < first+flushesPerMerge; i++ {
				m.Levels[0][i] = h.table(i)
			}
			written += m.ModelUpdate()
		}
	}
	return written / int64(flushes), whole
}

func TestSavingCostsWhatChanged(t *testing.T) {
	if written, whole := bytesPerFlush(128); written > 64<<10 {
		t.Errorf("%d bytes for each flush, beside a manifest of %d", written, whole)
	}
}

// It runs long enough for the first part to be rewritten.
func BenchmarkSavingAtATerabyte(b *testing.B) {
	for b.Loop() {
		written, whole := bytesPerFlush(5000)
		b.ReportMetric(float64(written), "bytes/flush")
		b.ReportMetric(float64(whole), "bytes/manifest")
	}
}
