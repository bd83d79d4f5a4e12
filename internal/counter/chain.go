package counter

import (
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
)

// Link is an Add and its place in the store's order.
type Link struct {
	Seq keys.Seq
	Add
}

// LinkOf reads an entry of the kind keys.Add.
func LinkOf(e *keys.Entry) Link { return Link{e.Seq, Parse(e.Payload)} }

// Oldest returns the sequence number of the first addition in l.
func (l Link) Oldest() keys.Seq { return l.Seq - min(l.Folded, l.Seq-1) }

// Chain is Adds to one key with no other write between them, newest first.
type Chain []Link

// Split returns the part of a link's delta that was added once base had expired.
type Split func(l Link, base *keys.Entry) (int64, error)

// Sum appends the payload that c leaves on top of base, which is nil if there is none. The result has the
// base's deadline, unless that had passed at one of the Adds. It is raw, or the base itself if that is
// a tombstone with a deadline which had not. Split may be nil if base expired within no link.
func (c Chain) Sum(dst []byte, base *keys.Entry, values *codec.Codec, split Split) (_ keys.Payload, err error) {
	under, total := keys.Entry{Payload: keys.Tombstone}, int64(0)
	if base != nil {
		under = *base
	}
	for i := len(c) - 1; i >= 0; i-- {
		delta := c[i].Delta
		if c[i].At.Hides(&under) {
			if c[i].Folded > 0 && split != nil {
				expired := under
				if delta, err = split(c[i], &expired); err != nil {
					return nil, err
				}
			}
			under.Payload, total = keys.Tombstone, 0
		}
		under.Seq, total = c[i].Seq, total+delta
	}

	deadline := under.Payload.Deadline()
	if under.Payload.Kind() == keys.Delete && deadline != 0 {
		return append(dst, under.Payload...), nil
	}
	dst = keys.AppendHeader(dst, keys.Raw, deadline)
	valueStart := len(dst)
	if under.Payload.Kind() != keys.Delete {
		if dst, err = values.Unpack(dst, under.Payload); err != nil {
			return nil, err
		}
	}
	return addAt(dst, valueStart, total), nil
}

// Deadline is what is known of when a chain's base expires.
type Deadline struct {
	Known bool
	Time  int64 // 0 for never
}

// Fold joins neighbouring links, in place, wherever the base cannot have expired between them.
// A joined link keeps the time of its oldest addition.
func (c Chain) Fold(deadline Deadline) Chain {
	folded := c[:0]
	for _, older := range c {
		last := len(folded) - 1
		if last < 0 || deadline.mayPass(older.Add, folded[last].Add) {
			folded = append(folded, older)
			continue
		}
		newer := folded[last]
		folded[last].Add = Add{Delta: newer.Delta + older.Delta, Folded: newer.Seq - older.Oldest(), At: older.At}
	}
	return folded
}

// mayPass reports whether newer may find the base expired although older did not.
func (d Deadline) mayPass(older, newer Add) bool {
	switch {
	case d.Known && d.Time == 0:
		return false
	case !newer.Follows(older):
		return true
	case d.Known:
		return older.At.Now < d.Time && d.Time <= newer.At.Now
	}
	return older.At.Now < newer.At.Now
}
