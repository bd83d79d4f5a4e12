package inspect

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// survivors merges tables and log into the values that a reader would see.
type survivors struct {
	merger  keys.Merger
	sources []*source
	deletes rangedel.Stack
	horizon expiry.Horizon

	started bool
	key     []byte
	count   int64
}

func (s *store) survivors(ctx context.Context) (*survivors, error) {
	writes, deletes, err := s.readLog(ctx)
	if err != nil {
		return nil, err
	}
	live := &survivors{deletes: rangedel.Stack{s.manifest.Deletes}, horizon: expiry.NewClock(ctx, s.manifest.Expired, keys.MaxSeq).Horizon()}
	for _, e := range deletes {
		live.deletes[0] = live.deletes[0].With(rangedel.Fragment{Span: keys.Span{Start: e.Key, End: e.Payload.Body()}, Seq: e.Seq})
	}
	live.add(func(yield func(*keys.Entry) bool) error {
		for i := 0; i < len(writes) && yield(&writes[i]); i++ {
		}
		return nil
	})
	for _, run := range disjointRuns(s.tables) {
		live.add(func(yield func(*keys.Entry) bool) (err error) {
			for i, more := 0, true; i < len(run) && more && err == nil; i++ {
				err = s.verify(ctx, run[i], s.reportFlaw, func(e *keys.Entry) bool { more = yield(e); return more })
			}
			return err
		})
	}
	var cursors []keys.Cursor
	for _, source := range live.sources {
		cursors = append(cursors, source)
	}
	live.merger.Reset(cursors)
	return live, nil
}

// disjointRuns deals tables into as few runs as can be, since each run costs the merge its buffers.
func disjointRuns(tables []table) (runs [][]table) {
	byStart := func(a, b table) int { return bytes.Compare(a.meta.Span.Start, b.meta.Span.Start) }
	for _, t := range slices.SortedFunc(slices.Values(tables), byStart) {
		i := slices.IndexFunc(runs, func(run []table) bool { return !keys.Before(t.meta.Span.Start, run[len(run)-1].meta.Span.End) })
		if i < 0 {
			i, runs = len(runs), append(runs, nil)
		}
		runs[i] = append(runs[i], t)
	}
	return runs
}

// next returns the next key's value, or nil at the end or after the merger's error.
func (l *survivors) next() *keys.Entry {
	for {
		var e *keys.Entry
		if l.started {
			e = l.merger.Step()
		} else {
			e = l.merger.Seek(nil, keys.Forward)
		}
		if e == nil {
			return nil
		}
		newest := !l.started || !bytes.Equal(e.Key, l.key)
		l.started, l.key = true, append(l.key[:0], e.Key...)
		if newest && e.Payload.Kind() >= keys.Raw && !l.horizon.Hides(e) && l.deletes.Covering(e) == nil {
			l.count++
			return e
		}
	}
}

func (l *survivors) add(walk func(yield func(*keys.Entry) bool) error) {
	s := &source{}
	s.next, s.stop = iter.Pull(func(yield func(*keys.Entry) bool) { s.err = walk(yield) })
	l.sources = append(l.sources, s)
}

func (l *survivors) close() {
	for _, s := range l.sources {
		s.stop()
	}
}

// source is a keys.Cursor that can only be read once, from its start.
type source struct {
	next func() (*keys.Entry, bool)
	stop func()
	err  error
}

func (s *source) Seek([]byte, keys.Direction) *keys.Entry { return s.Step() }
func (s *source) Err() error                              { return s.err }

func (s *source) Step() *keys.Entry {
	e, _ := s.next()
	return e
}
