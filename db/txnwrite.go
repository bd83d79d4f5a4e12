package db

import (
	"bytes"
	"cmp"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
)

// Put sets key to value. Like every write of a transaction it copies what
// it is given, and if it fails, so does the commit.
func (t *Txn) Put(key, value []byte) error { return t.PutUntil(key, value, time.Time{}) }

// PutTTL is PutUntil with a deadline of ttl after this call.
func (t *Txn) PutTTL(key, value []byte, ttl time.Duration) error {
	return t.PutUntil(key, value, time.Now().Add(ttl))
}

// PutUntil sets key to value until deadline, as Batch.PutUntil does.
func (t *Txn) PutUntil(key, value []byte, deadline time.Time) error {
	return t.set(key, keys.Raw, deadlineOf(deadline), value)
}

// Delete removes key.
func (t *Txn) Delete(key []byte) error { return t.set(key, keys.Delete, 0, nil) }

// DeleteRange removes the keys with start <= key < end, as they are at the commit. An
// empty end means no upper bound. It reads nothing, so it causes no conflict.
func (t *Txn) DeleteRange(start, end []byte) error {
	return t.write(checkSpan(start, end), func() {
		t.ranges.DeleteRange(start, end)
		t.source.Txn.DeleteRange(keys.Span{Start: start, End: end}.Clone())
	})
}

// Add adds delta to the counter under key, as DB.Add does. It causes no conflict, unless the transaction also reads key.
func (t *Txn) Add(key []byte, delta int64) error {
	return t.write(checkRecord(key, nil), func() { t.source.Txn.Add(bytes.Clone(key), delta) })
}

// Append adds value under a new key, as Batch.Append does. The key is chosen
// at the commit, so this is the one write that the transaction's own reads do not see.
func (t *Txn) Append(prefix, value []byte) error {
	return t.write(checkAppend(prefix, value), func() { t.ranges.Append(prefix, value) })
}

func (t *Txn) set(key []byte, kind keys.Kind, deadline int64, value []byte) error {
	return t.write(checkRecord(key, value), func() {
		header := keys.AppendHeader(make([]byte, 0, keys.MaxHeaderBytes+len(value)), kind, deadline)
		t.source.Txn.Set(bytes.Clone(key), append(header, value...))
	})
}

// write runs record, unless this write is invalid, an earlier one was, or it is too late.
func (t *Txn) write(invalid error, record func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := cmp.Or(t.checkLocked(), t.db.writable()); err != nil {
		return err
	}
	if t.refused = cmp.Or(t.refused, invalid); t.refused == nil {
		record()
		t.refused = cmp.Or(checkSize("transaction", t.ranges.Size()+t.source.Txn.Size(), MaxBatchBytes), t.ranges.Err())
	}
	return t.refused
}

// collect puts the writes of an ended transaction in b, which is empty. The deleted ranges can
// come first, since each has already removed the transaction's earlier writes to its keys.
func (t *Txn) collect(b *Batch) error {
	if t.ranges.Len() > 0 {
		*b, t.ranges = t.ranges, Batch{}
	}
	for key, p := range t.source.Txn.Writes() {
		if p.Kind() == keys.Add {
			b.Add(key, counter.Parse(p).Delta)
		} else {
			b.add(key, p.Kind(), p.Deadline(), p.Body(), nil)
		}
	}
	if t.numbers == nil || len(b.appends) == 0 {
		return nil
	}
	return b.number(t.numbers)
}

// number turns b's appends into puts.
func (b *Batch) number(numbers *batch.Numbers) error {
	blanks := b.writes.Blanks(b.appends)
	if !numbers.Suffice(blanks) {
		return fmt.Errorf("transaction of %d appends is %w: the limit is %d", len(blanks), ErrTooLarge, numbers.Limit-numbers.Next)
	}
	numbers.Fill(blanks)
	b.appends = b.appends[:0]
	return nil
}
