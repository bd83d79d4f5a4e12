package view

import (
	"bytes"
	"context"
	"errors"

	"github.com/sluice/sluice/db/internal/memtable"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

const (
	// stepsPerCheck is how often a scan that needs no I/O looks at its context.
	stepsPerCheck = 64
	// longScanSteps is when a scan's buffers begin to count against the memory.
	longScanSteps = 16 << 10
)

// walker turns the versions that its sources yield into live keys, in the direction of its last seek.
type walker struct {
	view    View // whose state is the anchor's
	anchor  tree.Anchor
	ctx     context.Context
	bounds  keys.Span
	limit   int
	sources sources
	steps   int

	dir    keys.Direction
	moved  bool   // by any seek
	origin []byte // where the last seek began; empty for the very end
	err    error

	valid   bool
	key     []byte
	payload keys.Payload

	lastKey    []byte      // during a step, the key that it began on
	ahead      *keys.Entry // going Backward, the first version of the next key; going Forward, see overshot
	overshot   bool        // going Forward, it has read a key's Adds, and its sources are on ahead
	copied     []byte      // going Backward, the payload
	copiedSeq  keys.Seq    // and its number, while an Add may build on it; otherwise 0
	links      counter.Chain
	sum        keys.Entry // what Adds came to
	summed     []byte     // its payload
	boundsData []byte

	deletes       rangedel.Stack // the view's, if they include gaps
	passedExpired bool           // in the last move
	seesOwnWrites bool           // of a transaction
}

func (w *walker) open(ctx context.Context, s *Source, bounds keys.Span, limit int) error {
	if err := s.refuse(ctx); err != nil {
		return err
	}
	moment, err := s.Tree.Anchor(&w.anchor, s.Snapshot)
	if err != nil {
		return err
	}
	w.view = View{Source: s, Moment: s.Txn.over(moment), state: w.anchor.State, passedExpired: &w.passedExpired}
	w.boundsData = append(append(w.boundsData[:0], bounds.Start...), bounds.End...)
	w.bounds = keys.Span{Start: w.boundsData[:len(bounds.Start)], End: w.boundsData[len(bounds.Start):]}
	w.ctx, w.limit, w.steps, w.moved, w.valid, w.err = ctx, limit, 0, false, false, nil
	w.seesOwnWrites = len(w.view.Deletes) > len(moment.Deletes)
	if s.Txn != nil {
		w.sources.txn = txnCursor{writes: s.Txn.frozen()}
		w.seesOwnWrites = w.seesOwnWrites || w.sources.txn.writes.Len() > 0
	}
	w.useGaps()
	w.sources.open(ctx, &w.view, w.bounds, limit)
	return nil
}

// close returns the memory that w keeps for its next use.
func (w *walker) close() (keptBytes int) {
	w.noteRead()
	keptBytes = w.sources.close(&w.view) + cap(w.copied) + cap(w.summed) + cap(w.links)*counter.TypicalPayloadBytes
	w.anchor.Release()
	clear(w.deletes)
	w.view, w.ctx, w.ahead, w.payload, w.sum = View{}, nil, nil, nil, keys.Entry{}
	return keptBytes
}

// seek goes to the first key at or after key, or Backward to the last one before
// it. An empty key starts from the very end.
func (w *walker) seek(key []byte, dir keys.Direction) bool {
	w.noteRead()
	rest := w.bounds.Intersect(keys.Span{Start: key})
	from := rest.Start
	if dir == keys.Backward {
		rest = w.bounds.Intersect(keys.Span{End: key})
		from = rest.End
	}
	w.origin, w.dir, w.moved, w.valid = append(w.origin[:0], from...), dir, true, false
	if rest.Empty() || !w.check() {
		return false
	}
	w.settle(w.sources.seek(w.origin, dir))
	w.retryIfFlushed(w.origin)
	if w.sources.passedInTables >= minGapEntries {
		w.noteGap(w.origin)
	}
	return w.valid
}

// seekPast goes to the key that follows key in dir.
func (w *walker) seekPast(key []byte, dir keys.Direction) bool {
	from, ok := past(key, dir)
	if !ok {
		return w.seekBeforeAll()
	}
	return w.seek(from, dir)
}

// past returns where a seek must begin to find the key that follows key in dir, or false if none can.
func past(key []byte, dir keys.Direction) (from []byte, ok bool) {
	if dir == keys.Forward {
		return keys.After(key), true
	}
	return key, len(key) > 0
}

// seekBeforeAll goes off the front, as a Backward seek to the empty key would.
func (w *walker) seekBeforeAll() bool {
	w.noteRead()
	w.origin = append(w.origin[:0], 0) // it has read at most the empty key
	w.dir, w.moved, w.valid = keys.Backward, true, false
	return false
}

// step moves on from a key.
func (w *walker) step() bool {
	if w.dir == keys.Backward && len(w.key) == 0 { // no key lies before the empty one
		w.valid = false
		return false
	}
	w.key, w.lastKey = w.lastKey, w.key
	switch {
	case w.dir == keys.Backward:
		w.settle(w.ahead)
	case w.overshot:
		w.settle(w.skipVersions(w.ahead, w.lastKey))
	default:
		w.settle(w.skipVersions(w.sources.Step(), w.lastKey))
	}
	if w.err != nil {
		from, _ := past(w.lastKey, w.dir)
		w.retryIfFlushed(from)
	}
	if w.sources.passedInTables >= minGapEntriesInStep {
		from, _ := past(w.lastKey, w.dir)
		w.noteGap(from)
	}
	return w.valid
}

// retryIfFlushed makes a move again, from its start, if a memtable went from under it. Tables now hold the same entries.
func (w *walker) retryIfFlushed(from []byte) {
	for errors.Is(w.err, memtable.ErrFreed) {
		w.sources.closeCursors()
		w.err = w.anchor.Renew()
		if w.err != nil {
			return
		}
		w.view.state = w.anchor.State
		w.sources.open(w.ctx, &w.view, w.bounds, w.limit)
		w.settle(w.sources.seek(from, w.dir))
	}
}

// settle goes on from e to the first live key.
func (w *walker) settle(e *keys.Entry) {
	w.sources.passedInTables, w.passedExpired = 0, false
	var found bool
	if w.dir == keys.Forward {
		found = w.nextLive(e)
	} else {
		found = w.previousLive(e)
	}
	if w.err == nil {
		w.err = w.sources.Err()
	}
	w.valid = found && w.err == nil
	if w.valid {
		w.view.noteDeadline(w.payload)
	}
}

// nextLive stops on the version that it returns, so that it never reads further than it must.
func (w *walker) nextLive(e *keys.Entry) bool {
	for e != nil && keys.Before(e.Key, w.bounds.End) && w.proceed() {
		if next, passed := w.passUnseen(e); passed {
			e = next
			continue
		}
		w.key = append(w.key[:0], e.Key...)
		if w.overshot = isAdd(e); w.overshot {
			w.sum, w.ahead = w.sumForward(e)
			if w.err != nil || w.sources.Err() != nil {
				return false
			}
			if w.view.holdsValue(&w.sum) {
				w.payload = w.sum.Payload
				return true
			}
			e = w.skipVersions(w.ahead, w.key)
			continue
		}
		if w.view.holdsValue(e) {
			w.payload = e.Payload
			return true
		}
		e = w.skipVersions(w.sources.skip(), w.key)
	}
	return false
}

// skipVersions goes on from e to the first entry of another key.
func (w *walker) skipVersions(e *keys.Entry, key []byte) *keys.Entry {
	for e != nil && bytes.Equal(e.Key, key) {
		e = w.sources.skip()
	}
	return e
}

// previousLive meets a key's versions oldest first, so it knows the newest only once it has passed them.
func (w *walker) previousLive(e *keys.Entry) bool {
	live := false
	w.copiedSeq = 0
	for e != nil && bytes.Compare(e.Key, w.bounds.Start) >= 0 && w.proceed() {
		if live && !bytes.Equal(e.Key, w.key) {
			break
		}
		if next, passed := w.passUnseen(e); passed {
			e = next
			continue
		}
		if isAdd(e) {
			w.sum = w.sumBackward(e)
			if e = &w.sum; w.err != nil {
				return false
			}
		}
		live, w.copiedSeq = w.view.holdsValue(e), 0
		if live || e.Payload.Deadline() != 0 { // an Add may have come before it expired
			w.key, w.copied, w.copiedSeq = append(w.key[:0], e.Key...), append(w.copied[:0], e.Payload...), e.Seq
		}
		if live {
			w.payload, e = w.copied, w.sources.Step()
		} else {
			e = w.sources.skip()
		}
	}
	w.ahead = e
	return live
}

// passUnseen moves on from a version that is too new, or in a deleted range.
func (w *walker) passUnseen(e *keys.Entry) (next *keys.Entry, passed bool) {
	if e.Seq > w.view.Seq && e.Seq != keys.MaxSeq { // a transaction's own writes have MaxSeq
		return w.sources.Step(), true
	}
	f := w.view.Deletes.Covering(e)
	if f == nil {
		return nil, false
	}
	if run := w.sources.run(); run != nil && run.Table().Newest() < f.Seq {
		return w.sources.Moved(run.Pass(f)), true
	}
	return w.sources.skip(), true
}

// proceed counts a step, and reports whether the scan may go on.
func (w *walker) proceed() bool {
	w.steps++
	if w.steps == longScanSteps {
		w.sources.charge(&w.view)
	}
	return w.steps%stepsPerCheck != 0 || w.check()
}

// check reports whether the scan may go on. If not, w.err says why.
func (w *walker) check() bool {
	switch {
	case w.err != nil:
	case w.view.Tree.Closed():
		w.err = tree.ErrClosed
	default:
		w.err = w.ctx.Err()
	}
	return w.err == nil
}

// noteRead tells the transaction what has been read since the last seek.
func (w *walker) noteRead() {
	if w.view.Txn == nil || !w.moved {
		return
	}
	span := w.bounds
	if w.dir == keys.Forward {
		span.Start = w.origin
		if w.valid {
			span.End = keys.After(w.key)
		}
	} else {
		span.End = w.origin
		if w.valid {
			span.Start = w.key
		}
	}
	w.view.Txn.Read(span.Clone())
}
