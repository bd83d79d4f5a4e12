package commit

import (
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/expiry"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
)

// history lists what recent commits wrote, for transactions to check their reads
// against. Only they and the hidden commits keep its older records from the collector.
type history struct {
	newest   *record
	revealed *record // the newest that readers see
	txns     int
}

type record struct {
	seq     keys.Seq
	written batch.Batch // without values
	next    *record
}

func (h *history) init() {
	h.newest = new(record)
	h.revealed = h.newest
}

func (h *history) push(seq keys.Seq) *batch.Batch {
	h.newest.next = &record{seq: seq}
	h.newest = h.newest.next
	return &h.newest.written
}

func (h *history) add(seq keys.Seq, b *batch.Batch) {
	written := h.push(seq)
	for key, payload := range b.All() {
		if payload.Kind() != keys.DeleteRange {
			payload = keys.Tombstone
		}
		written.Add(key, payload, nil)
	}
}

func (h *history) addSpans(seq keys.Seq, spans rangedel.Set) {
	written := h.push(seq)
	for s := range spans.All() {
		written.Add(s.Start, keys.Payload{byte(keys.DeleteRange)}, s.End)
	}
}

func (h *history) reveal(seq keys.Seq) {
	for h.revealed.next != nil && h.revealed.next.seq <= seq {
		h.revealed = h.revealed.next
	}
}

// Txn is the commit side of an optimistic transaction.
type Txn struct {
	Snapshot *tree.Snapshot
	Reads    rangedel.Set // set before it commits
	Deadline int64        // likewise: when the first value that it read expires, or 0
	after    *record
}

// Begin starts a transaction, which must be ended.
func (p *Pipeline) Begin() (*Txn, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	snapshot, err := p.tree.Snapshot()
	if err != nil {
		return nil, err
	}
	p.history.txns++
	return &Txn{Snapshot: snapshot, after: p.history.revealed}, nil
}

// End releases a transaction, committed or not.
func (p *Pipeline) End(t *Txn) {
	p.tree.ReleaseSnapshot(t.Snapshot)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history.txns--
	t.after = nil
}

// outlived reports whether a value that t read has expired, which others may have acted on.
func (t *Txn) outlived(clock *expiry.Clock) bool {
	return t.Deadline != 0 && clock.ReachedSince(t.Snapshot.Horizon, t.Deadline)
}

// conflict returns a commit that t did not see and that wrote what it read, or 0.
func (t *Txn) conflict() keys.Seq {
	for r := t.after.next; r != nil && !t.Reads.Empty(); r = r.next {
		if r.seq <= t.Snapshot.Seq {
			continue
		}
		for key, payload := range r.written.All() {
			if t.wasRead(key, payload) {
				return r.seq
			}
		}
	}
	return 0
}

func (t *Txn) wasRead(key []byte, written keys.Payload) bool {
	if written.Kind() != keys.DeleteRange {
		return t.Reads.Find(key) != nil
	}
	span := keys.Span{Start: key, End: written.Body()}
	for range t.Reads.Overlapping(span) {
		return !span.Empty()
	}
	return false
}
