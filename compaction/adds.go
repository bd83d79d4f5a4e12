package compaction

import (
	"bytes"
	"iter"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// maxBorrowedBytes bounds a value from outside a rewrite that is written again with its Adds applied.
// With larger ones, a flush of tiny Adds could write far more than was allowed for.
const maxBorrowedBytes = 512

// Outside is what a rewrite may ask about the versions that are not among its inputs.
type Outside interface {
	// Beneath says what is known of the base of a key's Adds, as their oldest reader sees it.
	Beneath(key []byte, adds counter.Chain, reader Reader) Base
	// AddAbove reports whether an Add may follow e.
	AddAbove(e *keys.Entry) bool
	// KeepExpired makes e expired for every Add from now on, whatever the clock does.
	KeepExpired(e *keys.Entry)
}

// Base is the version beneath a key's Adds.
type Base struct {
	Entry    *keys.Entry // nil if it is not known; a tombstone if there is none
	Deadline counter.Deadline
}

// KnownBase returns the Base that e is.
func KnownBase(e *keys.Entry) Base {
	return Base{e, counter.Deadline{Known: true, Time: e.Payload.Deadline()}}
}

// NoBase is what lies beneath the first write to a key.
var NoBase = KnownBase(&keys.Entry{Payload: keys.Tombstone})

// Fold passes entries on for Judge, with each key's Adds applied to their base, or else joined as far as they can be.
func (r *Retention) Fold(entries iter.Seq[*keys.Entry]) iter.Seq[*keys.Entry] {
	if !r.HasAdds {
		return entries
	}
	return func(yield func(*keys.Entry) bool) {
		f := folder{Retention: r, yield: yield}
		for e := range entries {
			if !f.take(e) {
				return
			}
		}
		f.finish(nil)
	}
}

// folder holds back a key's Adds until it has met what is beneath them. Its methods return false once yield has.
type folder struct {
	*Retention
	yield func(*keys.Entry) bool

	heldKey         []byte
	held            counter.Chain
	entry           keys.Entry
	payload, packed []byte
}

func (f *folder) take(e *keys.Entry) bool {
	if len(f.held) > 0 && !bytes.Equal(e.Key, f.heldKey) && !f.finish(nil) {
		return false
	}
	// Adds that are newer than every reader are not folded: a later snapshot may fall between them.
	if e.Payload.Kind() != keys.Add || f.readerOf(e.Seq) == len(f.Readers) {
		return f.finish(e) && f.yield(e)
	}
	f.heldKey, f.held = append(f.heldKey[:0], e.Key...), append(f.held, counter.LinkOf(e))
	return true
}

// finish passes on the Adds that are held. next is the version beneath them, or nil if the inputs have none.
func (f *folder) finish(next *keys.Entry) bool {
	adds := f.held
	if len(adds) == 0 {
		return true
	}
	f.held = f.held[:0]
	base := f.baseOf(adds, next)
	for len(adds) > 0 { // those that each reader is the first to see, in turn
		reader, n := f.readerOf(adds[0].Seq), 1
		for n < len(adds) && f.readerOf(adds[n].Seq) == reader {
			n++
		}
		own, older := adds[:n], adds[n:]
		adds = older
		for len(own) > 0 && f.deleted(reader, own[len(own)-1].Seq) {
			own = own[:len(own)-1]
		}

		// A base that an older reader needs is not copied: with many snapshots, that would multiply it.
		under := Base{Deadline: base.Deadline}
		switch {
		case len(own) == 0:
			continue
		case len(own) < n, len(older) > 0 && f.deleted(reader, older[0].Seq):
			under = NoBase
		case len(older) > 0 || base.Entry == nil:
			// Older Adds lie between, or the base is not known, so these stay Adds.
		case f.deleted(reader, base.Entry.Seq):
			under = NoBase
		case next == nil || f.readerOf(next.Seq) == reader:
			under = base
		}
		if !f.passOn(own, under) {
			return false
		}
	}
	return true
}

func (f *folder) deleted(reader int, seq keys.Seq) bool {
	return f.Readers[reader].Deletes.Covering(&keys.Entry{Key: f.heldKey, Seq: seq}) != nil
}

func (f *folder) baseOf(adds counter.Chain, next *keys.Entry) Base {
	switch {
	case next != nil:
		return KnownBase(next)
	case f.Bottom:
		return NoBase
	case f.Outside == nil:
		return Base{}
	}
	base := f.Outside.Beneath(f.heldKey, adds, f.Readers[f.readerOf(adds[len(adds)-1].Seq)])
	if base.Entry != nil && codec.ValueBytes(base.Entry.Payload) > maxBorrowedBytes {
		base.Entry = nil
	}
	return base
}

func (f *folder) passOn(adds counter.Chain, under Base) bool {
	if under.Entry != nil {
		// A base that does not decode is left as it is, for readers and Check to report.
		if sum, err := adds.Sum(f.payload[:0], under.Entry, f.Codec, nil); err == nil {
			f.payload = sum
			return f.emit(adds[0].Seq, f.Codec.ForMemory(sum, &f.packed))
		}
	}
	for _, link := range adds.Fold(under.Deadline) {
		if f.payload = link.Append(f.payload[:0]); !f.emit(link.Seq, f.payload) {
			return false
		}
	}
	return true
}

func (f *folder) emit(seq keys.Seq, payload keys.Payload) bool {
	f.entry = keys.Entry{Key: f.heldKey, Seq: seq, Payload: payload}
	return f.yield(&f.entry)
}
