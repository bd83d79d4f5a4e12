package view

import (
	"bytes"
	"context"
	"sync"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
)

const (
	// stepsPerCheck is how often a scan that needs no I/O looks at its context.
	stepsPerCheck = 64
	longScanSteps = 16 << 10
)

// Iterator walks the live keys of a view. What it returns lies on the Go heap, and
// stays unchanged until its next move.
type Iterator struct {
	view    View
	ctx     context.Context
	bounds  keys.Span
	sources sources
	steps   int

	dir     keys.Direction
	at      *keys.Entry // going Backward, the first version of the next key
	moved   bool        // by any seek
	valid   bool
	err     error
	origin  []byte // where the last seek began; empty for the very end
	key     []byte
	shown   []byte // a copy of key, which a user may scribble on
	payload keys.Payload
	copied  []byte

	value    []byte
	unpacked bool
	owned    []byte // the bounds
}

var iterators = sync.Pool{New: func() any { return new(Iterator) }}

// Iterate returns an unpositioned iterator, which the caller must close. If limit
// is not 0, reads are sized for that many entries.
func (s *Source) Iterate(ctx context.Context, bounds keys.Span, limit int) (*Iterator, error) {
	v, err := s.Open(ctx)
	if err != nil {
		return nil, err
	}
	s.Counters.Scans.Add(1)
	it := iterators.Get().(*Iterator)
	it.owned = append(append(it.owned[:0], bounds.Start...), bounds.End...)
	it.bounds = keys.Span{Start: it.owned[:len(bounds.Start)], End: it.owned[len(bounds.Start):]}
	it.view, it.ctx, it.steps, it.moved, it.valid, it.err = v, ctx, 0, false, false, nil
	it.sources.open(ctx, &it.view, it.bounds, limit)
	return it, nil
}

// Close ends the iterator, and lets another scan reuse its memory.
func (it *Iterator) Close() {
	if arena := it.view.Tree.Env.Arena; arena.WorthPooling(it.Abandon() + cap(it.value) + cap(it.copied)) {
		iterators.Put(it)
	}
}

// Abandon ends the iterator, and leaves unchanged what it last returned.
func (it *Iterator) Abandon() (keptBytes int) {
	it.noteRead()
	keptBytes = it.sources.close(&it.view)
	it.view.Release()
	it.view, it.ctx, it.at, it.payload = View{}, nil, nil, nil
	return keptBytes
}

// Seek goes to the first key at or after key, or Backward to the last one before
// it. An empty key starts from the very end.
func (it *Iterator) Seek(key []byte, dir keys.Direction) bool {
	it.noteRead()
	rest := it.bounds.Intersect(keys.Span{Start: key})
	from := rest.Start
	if dir == keys.Backward {
		rest = it.bounds.Intersect(keys.Span{End: key})
		from = rest.End
	}
	it.origin, it.dir, it.moved, it.valid = append(it.origin[:0], from...), dir, true, false
	if rest.Empty() || !it.check() {
		return false
	}
	return it.settle(it.sources.seek(it.origin, dir))
}

// Step moves one key in dir. From either end, or from no position, it starts over
// at the end that dir leads away from; it stays off the end that it ran off.
func (it *Iterator) Step(dir keys.Direction) bool {
	switch {
	case it.valid && dir == it.dir && dir == keys.Forward:
		return it.settle(it.pastKey(it.sources.Step()))
	case it.valid && dir == it.dir:
		return it.settle(it.at)
	case it.valid && dir == keys.Forward:
		return it.Seek(keys.After(it.key), dir)
	case it.valid && len(it.key) == 0:
		return it.SeekBeforeAll()
	case it.valid:
		return it.Seek(bytes.Clone(it.key), dir)
	case !it.moved || dir != it.dir:
		return it.Seek(nil, dir)
	}
	return false
}

// SeekBeforeAll goes off the front, as a Backward seek to the empty key would.
func (it *Iterator) SeekBeforeAll() bool {
	it.noteRead()
	it.origin = append(it.origin[:0], 0) // it has read at most the empty key
	it.dir, it.moved, it.valid = keys.Backward, true, false
	return false
}

func (it *Iterator) settle(e *keys.Entry) bool {
	if it.dir == keys.Forward {
		it.valid = it.nextLive(e)
	} else {
		it.valid = it.previousLive(e)
	}
	if it.unpacked = false; it.err == nil {
		it.err = it.sources.Err()
	}
	if it.valid = it.valid && it.err == nil; it.valid {
		it.view.show(it.payload)
	}
	return it.valid
}

// nextLive stops on the version that it returns, so that it never reads further than it must.
func (it *Iterator) nextLive(e *keys.Entry) bool {
	for e != nil && keys.Before(e.Key, it.bounds.End) && it.proceed() {
		if next, passed := it.passUnseen(e); passed {
			e = next
			continue
		}
		it.key = append(it.key[:0], e.Key...)
		if e.Payload.Kind() != keys.Delete && !it.view.expired(e) {
			it.payload = e.Payload
			return true
		}
		e = it.pastKey(it.sources.skip())
	}
	return false
}

func (it *Iterator) pastKey(e *keys.Entry) *keys.Entry {
	for e != nil && bytes.Equal(e.Key, it.key) {
		e = it.sources.skip()
	}
	return e
}

// previousLive meets a key's versions oldest first, so it knows the newest only once it has passed them.
func (it *Iterator) previousLive(e *keys.Entry) bool {
	live := false
	for e != nil && bytes.Compare(e.Key, it.bounds.Start) >= 0 && it.proceed() {
		if live && !bytes.Equal(e.Key, it.key) {
			break
		}
		if next, passed := it.passUnseen(e); passed {
			e = next
			continue
		}
		if live = e.Payload.Kind() != keys.Delete && !it.view.expired(e); !live {
			e = it.sources.skip()
			continue
		}
		it.key, it.copied = append(it.key[:0], e.Key...), append(it.copied[:0], e.Payload...)
		it.payload, e = it.copied, it.sources.Step()
	}
	it.at = e
	return live
}

// passUnseen moves on from a version that is too new, or in a deleted range.
func (it *Iterator) passUnseen(e *keys.Entry) (next *keys.Entry, passed bool) {
	if e.Seq > it.view.Seq && e.Seq != keys.MaxSeq {
		return it.sources.Step(), true
	}
	f := it.view.Deletes.Covering(e)
	if f == nil {
		return nil, false
	}
	if run := it.sources.run(); run != nil && run.Table().Newest() < f.Seq {
		return it.sources.Moved(run.Pass(f)), true
	}
	return it.sources.skip(), true
}

func (it *Iterator) proceed() bool {
	if it.steps++; it.steps == longScanSteps {
		it.sources.charge(&it.view)
	}
	return it.steps%stepsPerCheck != 0 || it.check()
}

func (it *Iterator) check() bool {
	if it.err == nil {
		if it.err = it.ctx.Err(); it.view.Tree.Closed() {
			it.err = tree.ErrClosed
		}
	}
	return it.err == nil
}

// noteRead tells the transaction what has been read since the last seek.
func (it *Iterator) noteRead() {
	if it.view.Txn == nil || !it.moved {
		return
	}
	span := it.bounds
	if it.dir == keys.Forward {
		if span.Start = it.origin; it.valid {
			span.End = keys.After(it.key)
		}
	} else if span.End = it.origin; it.valid {
		span.Start = it.key
	}
	it.view.Txn.read(span.Clone())
}

// Valid reports whether the iterator is on a key.
func (it *Iterator) Valid() bool { return it.valid }

// Exhausted reports whether the last move found no key.
func (it *Iterator) Exhausted() bool { return it.moved && !it.valid }

// Err returns what ended the iterator, if anything has.
func (it *Iterator) Err() error { return it.err }

// Key returns the current key.
func (it *Iterator) Key() []byte {
	if it.shown == nil {
		it.shown = []byte{}
	}
	it.shown = append(it.shown[:0], it.key...)
	return it.shown
}

// Deadline returns when the current key expires, or 0.
func (it *Iterator) Deadline() int64 { return it.payload.Deadline() }

// Value returns the current value, or nil if it is damaged, which ends the iterator.
func (it *Iterator) Value() []byte {
	if !it.unpacked {
		it.value, it.err = it.view.unpack(it.value[:0], it.payload)
		it.unpacked, it.valid = true, it.err == nil
	}
	return it.value
}
