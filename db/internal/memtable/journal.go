package memtable

import (
	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// markSpacing is how often the journal notes a place at which a log frame may end.
const markSpacing = 32 << 10

// journal is the memtable's batches, end to end. Since the log copies from it,
// writes that wait for the log take no memory of their own.
type journal struct {
	writes region
	end    mark
	logged mark
	marks  []mark // between logged and end
}

// mark is a boundary between batches.
type mark struct {
	seq   keys.Seq // of the last write before it
	bytes int64
	at    place
}

func (j *journal) init(a *arena.Arena, seq keys.Seq) {
	j.writes.arena = a
	j.end.seq, j.logged.seq = seq, seq
}

// append stores one write, and returns where it begins.
func (j *journal) append(write []byte) place {
	at, dst := j.writes.alloc(len(write))
	j.end.at = place{at.chunk, at.offset + uint32(copy(dst, write))}
	j.end.bytes += int64(len(write))
	return at
}

func (j *journal) endBatch(seq keys.Seq) {
	j.end.seq = seq
	previous := j.logged
	if len(j.marks) > 0 {
		previous = j.marks[len(j.marks)-1]
	}
	if j.end.bytes-previous.bytes >= markSpacing {
		j.marks = append(j.marks, j.end)
	}
}

// field returns the bytes whose length lies at a place.
func (j *journal) field(at place) []byte {
	d := wire.Decoder{Rest: j.writes.loaded()[at.chunk][at.offset:]}
	return d.Bytes()
}

// Unlogged returns the size of the batches that TakeUnlogged has not returned yet.
func (m *Memtable) Unlogged() int64 { return m.journal.end.bytes - m.journal.logged.bytes }

// TakeUnlogged returns the next whole batches, as pieces of the memtable's own
// memory appended to pieces, with their first and last sequence numbers. They
// come to at most limit bytes, unless the first batches alone are larger.
func (m *Memtable) TakeUnlogged(pieces [][]byte, limit int64) (_ [][]byte, first, last keys.Seq) {
	j := &m.journal
	from, to := j.logged, j.end
	if to.bytes-from.bytes <= limit || len(j.marks) == 0 {
		j.marks = j.marks[:0]
	} else {
		n := 1
		for n < len(j.marks) && j.marks[n].bytes-from.bytes <= limit {
			n++
		}
		to, j.marks = j.marks[n-1], j.marks[n:]
	}
	j.logged = to
	chunks, at := j.writes.loaded(), from.at
	for ; at.chunk < to.at.chunk; at = (place{chunk: at.chunk + 1}) {
		pieces = append(pieces, chunks[at.chunk][at.offset:j.writes.filled[at.chunk]])
	}
	return append(pieces, chunks[at.chunk][at.offset:to.at.offset]), from.seq + 1, to.seq
}
