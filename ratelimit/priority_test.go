package ratelimit

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOverdueFlushesOutweighReads(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{IOPS: 1000}, Config{}), newProvider(Budget{}, time.Second)
		late, other := l.Share(), l.Share()
		defer readers(8).start(other, p)()
		defer clients{8, Flush, []int{4096}}.start(late, p)()
		for _, c := range []struct {
			name            string
			overdue, urgent bool
			flushShare      float64
		}{
			{"calm", false, false, 1.0 / 11},
			{"overdue", true, false, 10.0 / 11},
			{"overdue and urgent", true, true, 10.0 / 11},
			{"only urgent", false, true, 0.5},
			{"calm again", false, false, 1.0 / 11},
		} {
			late.SetOverdue(c.overdue)
			late.SetUrgent(c.urgent)
			before := late.Stats().Flush.Ops
			time.Sleep(time.Second)
			wantNear(t, c.name, float64(late.Stats().Flush.Ops-before)/980, c.flushShare, 0.04)
		}
	})
}

func TestOverdueDoesNotSpeedMergesOrOtherShares(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l, p := New(Budget{IOPS: 1000}, Config{}), newProvider(Budget{}, time.Second)
		late, other := l.Share(), l.Share()
		late.SetOverdue(true)
		defer readers(8).start(late, p)()
		defer clients{8, Compaction, []int{4096}}.start(late, p)()
		defer clients{8, Flush, []int{4096}}.start(other, p)()
		time.Sleep(2 * time.Second)
		s := l.Stats()
		wantNear(t, "the reads' share", float64(s.Foreground.Ops)/float64(s.Total().Ops), 10.0/11, 0.02)
	})
}

func TestOverdueWritePassesTheReadsBeforeIt(t *testing.T) {
	const reads = 500 // half a second of them
	for name, c := range map[string]struct{ before, whileWaiting bool }{
		"never": {}, "before it comes": {before: true}, "while it waits": {whileWaiting: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := New(Budget{IOPS: 1000}, Config{})
			var wg sync.WaitGroup
			for range reads {
				wg.Go(func() { mustWait(t.Context(), t, l, Request{Bytes: 4096}) })
			}
			synctest.Wait()
			l.SetOverdue(c.before)
			var waited time.Duration
			wg.Go(func() { waited = mustWait(t.Context(), t, l, Request{Bytes: 4096, Write: true}) })
			synctest.Wait()
			if c.whileWaiting {
				l.SetOverdue(true)
			}
			wg.Wait()
			if passed := waited < 5*time.Millisecond; passed != (c.before || c.whileWaiting) {
				t.Errorf("overdue %s: the write waited %v", name, waited)
			}
			if got := l.Stats().Foreground.Requests; got != reads+1 {
				t.Errorf("overdue %s: %d foreground requests were counted", name, got)
			}
		})
	}
}

// The write is granted from its new place, although the share has stopped being overdue.
func TestWriteOutlastsOverdue(t *testing.T) {
	virtual(t, func(t *testing.T) {
		l := New(Budget{BytesPerSec: 100 << 10}, Config{})
		mustWait(t.Context(), t, l, Request{Bytes: 300 << 10})
		var wg sync.WaitGroup
		wg.Go(func() { mustWait(t.Context(), t, l, Request{Bytes: 300 << 10, Write: true}) })
		synctest.Wait()
		l.SetOverdue(true)
		l.SetOverdue(false)
		wg.Wait()
		if got := l.Stats().Foreground.WriteBytes; got != 300<<10 {
			t.Errorf("%d bytes were counted", got)
		}
	})
}
