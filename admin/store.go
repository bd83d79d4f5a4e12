package admin

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// Store is what an operator can do to a store, in this process or in another.
// Methods without a comment are those of db.DB. Methods may be added.
type Store interface {
	// Status returns the store's Stats and Err.
	Status(ctx context.Context) (Status, error)
	// Lookup returns key's record, or db.ErrNotFound.
	Lookup(ctx context.Context, key []byte) (Record, error)
	// Walk is Scan with deadlines, and a visitor that can fail. A record is valid during the call.
	Walk(ctx context.Context, r db.Range, visit func(Record) error) error
	Estimate(ctx context.Context, r db.Range) (db.Estimate, error)
	// Add may have taken effect even if it fails, since the answer can be lost.
	Add(ctx context.Context, key []byte, delta int64) error
	// Compact fails unless compression is nil or is the one that the store was opened with.
	Compact(ctx context.Context, start, end []byte, compression *db.Compression) error
	SetBudget(ctx context.Context, b ratelimit.Budget) error
	Check(ctx context.Context) (db.CheckReport, error)
	Checkpoint(ctx context.Context, dir string) error
	Backup(ctx context.Context, dir string) (db.BackupInfo, error)
	BackupTo(ctx context.Context, w io.Writer) (db.BackupInfo, error)
	Image(ctx context.Context) (db.Image, error)
}

// Status is the state of a store at one moment.
type Status struct {
	Stats db.Stats `json:"stats"`
	// Refusal says why the store refuses writes. It is empty if it takes them.
	Refusal string `json:"refusal"`
}

// Record is one entry of a store.
type Record struct {
	Key, Value []byte
	Deadline   time.Time // zero if the entry never expires
}

// Local returns d as a Store.
func Local(d *db.DB) Store { return local{d} }

type local struct{ *db.DB }

func (l local) Status(context.Context) (Status, error) {
	status := Status{Stats: l.Stats()}
	if err := l.Err(); err != nil {
		status.Refusal = err.Error()
	}
	return status, nil
}

func (l local) Lookup(ctx context.Context, key []byte) (Record, error) {
	moment, err := l.Snapshot() // so that the deadline is this value's
	if err != nil {
		return Record{}, err
	}
	defer func() { _ = moment.Close() }() // it cannot fail

	value, err := moment.Get(ctx, key)
	if err != nil {
		return Record{}, err
	}
	deadline, err := moment.Deadline(ctx, key)
	return Record{key, value, deadline}, err
}

func (l local) Walk(ctx context.Context, r db.Range, visit func(Record) error) (err error) {
	it, err := l.NewIterator(ctx, db.Range{Start: r.Start, End: r.End, KeysOnly: r.KeysOnly})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()

	first, next := it.First, it.Next
	if r.Reverse {
		first, next = it.Last, it.Prev
	}
	visited := 0
	for ok := first(); ok; ok = next() {
		rec := Record{it.Key(), it.Value(), it.Deadline()}
		if err := cmp.Or(it.Err(), ctx.Err()); err != nil {
			return err
		}
		if err := visit(rec); err != nil {
			return err
		}
		visited++
		if visited == r.Limit {
			return nil
		}
	}
	return it.Err()
}

func (l local) Compact(ctx context.Context, start, end []byte, compression *db.Compression) error {
	if own := l.Compression(); compression != nil && *compression != own {
		return fmt.Errorf("the store is open with compression %v; only the program that opened it can choose %v", own, *compression)
	}
	return l.DB.Compact(ctx, start, end)
}

func (l local) SetBudget(_ context.Context, b ratelimit.Budget) error { return l.DB.SetBudget(b) }
