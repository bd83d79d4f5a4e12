package rangedel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func numberedSpan(from, to int) keys.Span {
	return keys.Span{Start: fmt.Appendf(nil, "%06d", from), End: fmt.Appendf(nil, "%06d", to)}
}

func TestDiffTurnsOneSetIntoAnother(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	history := []Set{{}}
	for seq := range keys.Seq(600) {
		from := r.IntN(300)
		s, span := history[len(history)-1], numberedSpan(from, from+1+r.IntN(8))
		if r.IntN(100) == 0 {
			span.End = nil
		}
		switch r.IntN(20) {
		case 0:
			s = FromSorted(slices.Collect(s.All())) // it shares no node
		case 1, 2, 3:
			s = s.Without(span)
		default:
			s = s.With(Fragment{span, seq})
		}
		old, want := history[len(history)-1-r.IntN(min(len(history), 50))], slices.Collect(s.All())
		got := old.Apply(s.DiffFrom(old))
		if !slices.EqualFunc(slices.Collect(got.All()), want, Fragment.equal) || got.Len() != len(want) || s.Len() != len(want) {
			t.Fatalf("step %d: got %d fragments, %v, want %v", seq, got.Len(), slices.Collect(got.All()), want)
		}
		since, within := keys.Seq(r.IntN(int(seq)+1)), numberedSpan(from/2, from+50)
		want = slices.DeleteFunc(want, func(f Fragment) bool { return f.Seq < since || f.Seq > since+100 || !f.Overlaps(within) })
		if got := slices.Collect(s.Between(since, since+100, within)); !slices.EqualFunc(got, want, Fragment.equal) {
			t.Fatalf("step %d: since %d got %v, want %v", seq, since, got, want)
		}
		history = append(history, s)
	}
}

func spacedFragments(count int) Set {
	var fragments []Fragment
	for i := range count {
		fragments = append(fragments, Fragment{numberedSpan(4*i, 4*i+1), 1})
	}
	return FromSorted(fragments)
}

func TestDiffHoldsOnlyWhatChanged(t *testing.T) {
	old := spacedFragments(1000)
	d := old.Without(numberedSpan(400, 800)).With(Fragment{numberedSpan(2, 3), 2}).DiffFrom(old)
	if len(d.Removed) != 1 || len(d.Added) != 1 {
		t.Errorf("got %d spans removed and %d fragments added", len(d.Removed), len(d.Added))
	}
}

func BenchmarkDiffOfOneChange(b *testing.B) {
	for _, count := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			old := spacedFragments(count)
			s := old.With(Fragment{numberedSpan(2002, 2003), 2})
			for b.Loop() {
				s.DiffFrom(old)
			}
		})
	}
}
