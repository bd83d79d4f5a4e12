package memtable

import (
	"encoding/binary"
	"iter"

	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// tallyBytes follow the version of an Add. They sum up its streak: the Adds to the key that came in
// a row, with no deleted range and no step back of the clock between them. So a reader takes a streak of
// any length in one step. Jumps are skew-binary, and reach any Add of a streak in logarithmic time.
//
//	20              28       32     36           40                         44
//	| sum of deltas | length | jump | first seq | version beneath the streak |
const tallyBytes = 24

func (v version) total() int64     { return int64(binary.LittleEndian.Uint64(v[versionBytes:])) }
func (v version) length() uint32   { return v.field(7) }
func (v version) jump() address    { return v.field(8) }
func (v version) firstSeq() uint32 { return v.field(9) }
func (v version) beneath() address { return v.field(10) }

type tally struct {
	total    int64
	length   uint32
	jump     address // 0 from the first Add of a streak
	firstSeq uint32
	beneath  address
}

func (t tally) append(b []byte) []byte {
	b = binary.LittleEndian.AppendUint64(b, uint64(t.total))
	for _, field := range [...]uint32{t.length, t.jump, t.firstSeq, t.beneath} {
		b = binary.LittleEndian.AppendUint32(b, field)
	}
	return b
}

// tallyFor returns the tally of an Add that is about to become n's newest version.
func (m *Memtable) tallyFor(n node, seq uint32, add counter.Add) tally {
	older := n.newest().Load()
	first := tally{total: add.Delta, length: 1, firstSeq: seq}
	if older == 0 {
		return first
	}
	v := version(m.nodes.at(older))
	e := m.entry(n, v)
	if f := m.deletes.Find(e.Key); f != nil && f.Seq > e.Seq {
		return first
	}
	if e.Payload.Kind() != keys.Add || !add.Follows(counter.Parse(e.Payload)) {
		first.beneath = older
		return first
	}
	next := tally{v.total() + add.Delta, v.length() + 1, older, v.firstSeq(), v.beneath()}
	if near := version(m.nodes.at(v.jump())); near != nil {
		if far := version(m.nodes.at(near.jump())); far != nil && v.length()-near.length() == near.length()-far.length() {
			next.jump = near.jump()
		}
	}
	return next
}

// Versions yields what decides key's value for a reader at seq, newest first: each streak as one Add
// with the time of its last, and then the write beneath them. An entry is valid until the next.
func (m *Memtable) Versions(key []byte, seq keys.Seq) iter.Seq[*keys.Entry] {
	return func(yield func(*keys.Entry) bool) {
		var buf [counter.TypicalPayloadBytes]byte
		for n, v := m.find(key, seq); v != nil; {
			var e keys.Entry
			if e, v = m.streak(n, v, buf[:0]); !yield(&e) {
				return
			}
		}
	}
}

// streak returns the Adds up to v as one, with its payload in buf, and the version beneath. Any other version it returns alone.
func (m *Memtable) streak(n node, v version, buf []byte) (_ keys.Entry, beneath version) {
	e := m.entry(n, v)
	if e.Payload.Kind() != keys.Add {
		return e, nil
	}
	add := counter.Parse(e.Payload)
	add.Delta, add.Folded = v.total(), keys.Seq(v.seq()-v.firstSeq())
	e.Payload = add.Append(buf)
	return e, m.nodes.at(v.beneath())
}

// AddedAfterExpiry is a counter.Split for the streak that ends at seq. It fails with ErrFreed.
func (m *Memtable) AddedAfterExpiry(key []byte, seq keys.Seq, base *keys.Entry) (int64, error) {
	if !m.tryRef() {
		return 0, ErrFreed
	}
	defer m.Unref()
	n, last := m.find(key, seq)
	tooLate := func(v version) bool { return counter.Parse(m.entry(n, v).Payload).At.Hides(base) }
	v := last
	for tooLate(v) {
		if v.length() == 1 {
			return last.total(), nil
		}
		if far := version(m.nodes.at(v.jump())); tooLate(far) {
			v = far
		} else {
			v = m.nodes.at(v.older())
		}
	}
	return last.total() - v.total(), nil
}

// HasAdds reports whether any write is an Add.
func (m *Memtable) HasAdds() bool { return m.hasAdds.Load() }
