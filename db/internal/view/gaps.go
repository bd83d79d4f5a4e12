package view

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// A gap is a span in which a scan has stepped over many deleted entries and found no live key.
// To any reader at that moment or a later one, it is as if the span had been deleted as a
// range then. So later scans seek past it, even while a snapshot keeps merges from dropping
// its entries. The head of a queue is the usual case. Gaps are kept only in memory.

const (
	// minGapEntries is how many entries of tables a seek must step over for a gap to be worth noting.
	minGapEntries = 32
	// minGapEntriesInStep is more, since a long scan would otherwise spend its time noting gaps.
	minGapEntriesInStep = 512

	maxGaps        = 64
	maxGapKeyBytes = 1 << 10
	// keptGapSets serves the readers whose moments are just before the newest gap's.
	keptGapSets = 4
)

// gaps is safe for concurrent use, and ready when zero.
type gaps struct {
	adding sync.Mutex
	sets   atomic.Pointer[[]gapSet] // newest first
}

// gapSet is the gaps that hold for readers from seq on.
type gapSet struct {
	rangedel.Set
	seq keys.Seq
}

func (g *gaps) load() []gapSet {
	if sets := g.sets.Load(); sets != nil {
		return *sets
	}
	return nil
}

// at returns the gaps that hold for a reader at seq.
func (g *gaps) at(seq keys.Seq) rangedel.Set {
	for _, set := range g.load() {
		if set.seq <= seq {
			return set.Set
		}
	}
	return rangedel.Set{}
}

// add notes that span has no live key at seq. It copies the keys.
func (g *gaps) add(span keys.Span, seq keys.Seq) {
	if span.Empty() || max(len(span.Start), len(span.End)) > maxGapKeyBytes {
		return
	}
	g.adding.Lock()
	defer g.adding.Unlock()
	sets := g.load()
	if len(sets) > 0 && sets[0].seq > seq {
		return
	}
	set := g.at(seq).With(rangedel.Fragment{Span: span.Clone(), Seq: seq + 1})
	for all := slices.Collect(set.All()); len(all) > maxGaps; all = slices.Collect(set.All()) {
		oldest := slices.MinFunc(all, func(a, b rangedel.Fragment) int { return cmp.Compare(a.Seq, b.Seq) })
		set = set.Without(oldest.Span)
	}
	g.sets.Store(new(slices.Concat([]gapSet{{set, seq}}, sets[:min(len(sets), keptGapSets-1)])))
}

// useGaps adds the gaps that hold for w's moment to its deleted ranges.
func (w *walker) useGaps() {
	if set := w.view.Counters.gaps.at(w.view.Seq); !set.Empty() {
		w.deletes = append(append(w.deletes[:0], set), w.view.Deletes...)
		w.view.Deletes = w.deletes
	}
}

// noteGap follows a move that began at from, as a seek's key.
func (w *walker) noteGap(from []byte) {
	// What has expired for this reader may not have for a snapshot, and a transaction's writes are its own.
	if w.err != nil || w.passedExpired || w.seesOwnWrites {
		return
	}
	span := w.bounds
	if w.dir == keys.Forward {
		if w.valid && len(w.key) == 0 { // as an end, it would mean no bound
			return
		}
		span.Start = from
		if w.valid {
			span.End = w.key
		}
	} else {
		span.End = from
		if w.valid {
			span.Start = keys.After(w.key)
		}
	}
	w.view.Counters.gaps.add(span, w.view.Seq)
}
