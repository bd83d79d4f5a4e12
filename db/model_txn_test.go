package db_test

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/sluice/sluice/db"
)

var errAbandoned = errors.New("abandoned")

// draft is what a transaction has made of the model.
type draft struct {
	contents
	appended [][]byte // values, which it cannot read
}

func (m *model) transaction() {
	inside, now := &draft{contents: maps.Clone(m.want)}, time.Now()
	var outcome error
	if m.rand.IntN(5) == 0 {
		outcome = errAbandoned
	}
	ctx, stopWatching := context.WithCancel(m.ctx)
	defer stopWatching()
	changed, err := m.db.Watch(ctx, logRange)
	m.must(err)
	err = m.runTransaction(func(tx *db.Txn) error {
		for range m.rand.IntN(20) {
			m.stepInside(tx, inside, now)
		}
		return outcome
	})
	if err != outcome {
		m.t.Fatalf("the transaction returned %v, not %v", err, outcome)
	}
	if err != nil {
		return
	}
	m.want = inside.contents
	m.findAppended(inside.appended)
	if len(inside.appended) > 0 && !signalled(changed) {
		m.t.Fatal("an append was not signalled")
	}
}

func (m *model) runTransaction(fn func(*db.Txn) error) error {
	if m.rand.IntN(4) > 0 {
		return m.writer().Update(m.ctx, fn)
	}
	tx, err := m.db.Begin(m.ctx)
	m.must(err)
	defer tx.Discard()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit(m.ctx)
}

func (m *model) stepInside(tx *db.Txn, inside *draft, now time.Time) {
	key := m.key()
	if m.rand.IntN(2) == 0 {
		key = m.counterKey()
	}
	switch m.rand.IntN(12) {
	case 0, 1:
		rec := record{value: m.value()}
		if m.rand.IntN(2) == 0 {
			rec.deadline = now.Add(time.Duration(m.rand.IntN(20)-4) * time.Second)
		}
		inside.contents[string(key)] = rec
		m.must(tx.PutUntil(key, rec.value, rec.deadline))
	case 2:
		delete(inside.contents, string(key))
		m.must(tx.Delete(key))
	case 3:
		r := m.span(10)
		if m.rand.IntN(8) == 0 {
			r = logRange
		}
		if inside.deleteRange(r.Start, r.End); within("log/", r.Start, r.End) {
			inside.appended = nil
		}
		m.must(tx.DeleteRange(r.Start, r.End))
	case 4, 5, 6:
		delta := m.rand.Int64()
		inside.add(key, delta, now)
		m.must(tx.Add(key, delta))
	case 7:
		value := m.value()
		inside.appended = append(inside.appended, value)
		m.must(tx.Append(logRange.Start, value))
	case 8:
		m.checkKey(tx, inside.contents, now, key)
	default:
		m.read(tx, inside.contents, now)
	}
}

// findAppended learns the keys of values, which must be the only ones after all that were appended before.
func (m *model) findAppended(values [][]byte) {
	rest := db.Range{Start: []byte(max(m.lastAppend, "log/") + "\x00"), End: logRange.End}
	m.must(m.db.Scan(m.ctx, rest, func(key, value []byte) bool {
		if len(values) == 0 || !bytes.Equal(value, values[0]) {
			m.t.Fatalf("%q was not appended in this place", key)
		}
		m.lastAppend, m.want[string(key)], values = string(key), record{value: values[0]}, values[1:]
		return true
	}))
	if len(values) > 0 {
		m.t.Fatalf("%d appended values are missing", len(values))
	}
}
