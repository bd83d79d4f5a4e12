package expiry

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func TestMarksCoverWhatWasAddedAndNoMore(t *testing.T) {
	const size = 20
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var marks Marks
		var added []Mark
		for range 8 {
			m := Mark{random.Uint64N(size), random.Int64N(size)}
			marks, added = marks.with(m, 0), append(added, m)
		}
		last := random.Uint64N(size)
		cut := marks.upTo(last)
		if !marks.Valid() || !cut.Valid() {
			t.Fatalf("%v gave %v, and up to %d %v", added, marks, last, cut)
		}
		for seq := range keys.Seq(size) {
			for deadline := range int64(size) {
				want := slices.ContainsFunc(added, func(m Mark) bool { return m.Seq >= seq && m.Time >= deadline })
				if marks.Cover(seq, deadline) != want || cut.Cover(seq, deadline) != (want && seq <= last) {
					t.Fatalf("%v, up to %d: wrong about write %d with deadline %d", added, last, seq, deadline)
				}
			}
		}
	}
}

// Values written with ever earlier deadlines in the past each need a mark of their own.
func TestMarksStayFewWithoutExpiringTheFuture(t *testing.T) {
	const now, wrongJump = 10_000, 10_002
	marks := Marks{{1, wrongJump}}
	for i := range int64(10 * MaxMarks) {
		marks = marks.with(Mark{keys.Seq(2 + i), now - 10*i}, now)
	}
	if !marks.Valid() || !marks.Cover(1, wrongJump) || marks.Cover(2, now+1) {
		t.Fatalf("got %v", marks)
	}
	for i := range int64(10 * MaxMarks) {
		if !marks.Cover(keys.Seq(2+i), now-10*i) {
			t.Fatalf("mark %d is lost", i)
		}
	}
}
