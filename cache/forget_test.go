package cache

import (
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

func TestForgottenRecordsMissUntilFilledAgain(t *testing.T) {
	const count = 2000
	c, _ := newCache(t, 8<<20)
	records, random := NewRecords(c), rand.New(rand.NewPCG(1, 1))
	var want [count]keys.Seq // 0 for none
	var buf []byte
	sweeps := 0
	for seq := keys.Seq(1); seq < 40_000; seq++ {
		n := random.IntN(count - 3)
		if seq%4 > 0 {
			records.Fill(&keys.Entry{Key: number(n), Seq: seq, Payload: keys.Payload{byte(keys.Raw)}}, seq)
			want[n] = seq
		} else {
			before := c.Bytes(Record)
			records.Forget(rangedel.Set{}.With(rangedel.Fragment{Span: keys.Span{Start: number(n), End: number(n + 3)}}))
			clear(want[n : n+3])
			if c.Bytes(Record) < before {
				sweeps++
			}
		}
		n = random.IntN(count)
		if e, ok := records.Get(number(n), &buf); ok != (want[n] > 0) || e.Seq != want[n] {
			t.Fatalf("at %d, record %d is %v, %v; want version %d", seq, n, e, ok, want[n])
		}
	}
	if sweeps < 1 || sweeps > 3 {
		t.Errorf("%d sweeps for 10,000 spans", sweeps)
	}
}
