package view

import (
	"context"
	"sync"

	"github.com/sluice/sluice/internal/keys"
)

// Iterator walks the live keys of one moment, in either direction. What it returns lies on
// the Go heap, and stays unchanged until its next move.
//
// Turning its walker around takes a seek in every run. So from its first turn until its next
// seek it keeps a trail of the entries passed, and moves along that where it can.
type Iterator struct {
	walker walker
	trail  trail // it ends with the walker's last key; empty before a turn
	at     int   // in the trail; its length once the walker has run off the end

	valid   bool
	key     []byte // the walker's or the trail's
	payload keys.Payload

	userKey  []byte // a copy, which a user may scribble on
	value    []byte
	unpacked bool // value is the current one
}

var iterators = sync.Pool{New: func() any { return new(Iterator) }}

// Iterate returns an unpositioned iterator, which the caller must close. If limit
// is not 0, reads are sized for that many entries.
func (s *Source) Iterate(ctx context.Context, bounds keys.Span, limit int) (*Iterator, error) {
	it := iterators.Get().(*Iterator)
	if err := it.walker.open(ctx, s, bounds, limit); err != nil {
		iterators.Put(it)
		return nil, err
	}
	s.Counters.Scans.Add(1)
	return it, nil
}

// Close ends the iterator, and lets another scan reuse its memory.
func (it *Iterator) Close() {
	arena := it.walker.view.Tree.Env.Arena
	if keptBytes := it.Abandon(); arena.WorthPooling(keptBytes) {
		iterators.Put(it)
	}
}

// Abandon ends the iterator, and leaves unchanged what it last returned.
func (it *Iterator) Abandon() (keptBytes int) {
	it.trail.clear()
	it.valid, it.key, it.payload = false, nil, nil
	return it.walker.close() + it.trail.bytes() + cap(it.value)
}

// Seek goes to the first key at or after key, or Backward to the last one before
// it. An empty key starts from the very end.
func (it *Iterator) Seek(key []byte, dir keys.Direction) bool {
	it.trail.clear()
	it.walker.seek(key, dir)
	return it.followWalker()
}

// SeekBeforeAll goes off the front, as a Backward seek to the empty key would.
func (it *Iterator) SeekBeforeAll() bool {
	it.trail.clear()
	it.walker.seekBeforeAll()
	return it.followWalker()
}

// Step moves one key in dir. From either end, or from no position, it starts over
// at the end that dir leads away from; it stays off the end that it ran off.
func (it *Iterator) Step(dir keys.Direction) bool {
	w := &it.walker
	switch {
	case w.err != nil:
		return false
	case !w.moved:
		return it.Seek(nil, dir)
	case dir != w.dir:
		return it.stepBack(dir)
	case !it.valid:
		return false
	case it.trail.len() == 0:
		w.step()
		return it.followWalker()
	case it.at < it.trail.len()-1:
		return it.followTrail(it.at + 1)
	case w.valid:
		w.step()
	}
	return it.extendTrail()
}

// stepBack moves against the walker's direction.
func (it *Iterator) stepBack(dir keys.Direction) bool {
	if it.trail.len() > 0 && it.at > 0 {
		return it.followTrail(it.at - 1)
	}
	if !it.valid {
		it.walker.seek(nil, dir)
		return it.extendTrail()
	}
	if it.trail.len() == 0 {
		it.trail.push(it.key, it.payload)
	}
	it.trail.reverse()
	it.walker.seekPast(it.key, dir)
	return it.extendTrail()
}

// extendTrail is followWalker after a turn.
func (it *Iterator) extendTrail() bool {
	w := &it.walker
	if w.valid {
		it.trail.push(w.key, w.payload)
		it.at = it.trail.len() - 1
	} else {
		it.at = it.trail.len()
	}
	return it.followWalker()
}

func (it *Iterator) followWalker() bool {
	w := &it.walker
	it.valid, it.key, it.payload, it.unpacked = w.valid, w.key, w.payload, false
	return it.valid
}

func (it *Iterator) followTrail(at int) bool {
	it.key, it.payload = it.trail.at(at)
	it.at, it.valid, it.unpacked = at, it.walker.proceed(), false
	return it.valid
}

// Valid reports whether the iterator is on a key.
func (it *Iterator) Valid() bool { return it.valid }

// Exhausted reports whether the last move found no key.
func (it *Iterator) Exhausted() bool { return it.walker.moved && !it.valid }

// Err returns what ended the iterator, if anything has.
func (it *Iterator) Err() error { return it.walker.err }

// Key returns the current key.
func (it *Iterator) Key() []byte {
	if it.userKey == nil {
		it.userKey = []byte{}
	}
	it.userKey = append(it.userKey[:0], it.key...)
	return it.userKey
}

// Deadline returns when the current key expires, or 0.
func (it *Iterator) Deadline() int64 { return it.payload.Deadline() }

// Value returns the current value, or nil if it is damaged, which ends the iterator.
func (it *Iterator) Value() []byte {
	if !it.unpacked {
		w := &it.walker
		it.value, w.err = w.view.unpack(it.value[:0], it.payload)
		it.unpacked, it.valid = true, w.err == nil
	}
	return it.value
}
