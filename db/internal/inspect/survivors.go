package inspect

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/counter"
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
	codec   *codec.Codec

	started bool
	at      *keys.Entry // the merger's
	failure error
	key     []byte
	count   int64
}

func (s *store) survivors(ctx context.Context) (*survivors, error) {
	writes, deletes, err := s.readLog(ctx)
	if err != nil {
		return nil, err
	}
	live := &survivors{codec: s.Env.Codec, deletes: rangedel.Stack{s.manifest.Deletes}, horizon: expiry.NewClock(ctx, s.manifest.Expired, keys.MaxSeq).Horizon()}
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

// next returns the next key's value, or nil at the end or after an error.
func (l *survivors) next() *keys.Entry {
	if !l.started {
		l.started, l.at = true, l.merger.Seek(nil, keys.Forward)
	} else {
		l.passKey()
	}
	for ; l.at != nil; l.passKey() {
		l.key = append(l.key[:0], l.at.Key...)
		e := l.at
		if l.deletes.Covering(e) != nil {
			continue
		}
		if e.Payload.Kind() == keys.Add {
			if e = l.sumAdds(); l.failure != nil {
				return nil
			}
		}
		if e.Payload.Kind() >= keys.Raw && !l.horizon.Hides(e) {
			l.count++
			return e
		}
	}
	return nil
}

func (l *survivors) onKey() bool { return l.at != nil && bytes.Equal(l.at.Key, l.key) }

func (l *survivors) passKey() {
	for l.onKey() {
		l.at = l.merger.Step()
	}
}

// sumAdds reads a key's Adds and their base. Without a manifest it may meet an
// addition twice, in a merge's input and folded into its output, and counts it once.
func (l *survivors) sumAdds() *keys.Entry {
	var adds counter.Chain
	var base *keys.Entry
	for ; l.onKey() && l.deletes.Covering(l.at) == nil; l.at = l.merger.Step() {
		last := len(adds) - 1
		if l.at.Payload.Kind() != keys.Add {
			// One within the last link is a sum that holds all of that link, or only a part of it.
			if last >= 0 && l.at.Seq == adds[last].Seq {
				adds = adds[:last]
			} else if last >= 0 && l.at.Seq >= adds[last].Oldest() {
				continue
			}
			base = l.at
			break
		}
		switch link := counter.LinkOf(l.at); {
		case last < 0 || link.Seq < adds[last].Oldest():
			adds = append(adds, link)
		case link.Seq == adds[last].Seq && link.Folded > adds[last].Folded:
			adds[last] = link
		}
	}
	if len(adds) == 0 {
		return base
	}
	sum := &keys.Entry{Key: l.key, Seq: adds[0].Seq}
	sum.Payload, l.failure = adds.Sum(nil, base, l.codec, nil)
	return sum
}

// err returns what ended the merge early, if anything did.
func (l *survivors) err() error { return cmp.Or(l.failure, l.merger.Err()) }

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
