package main

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

// walk is Scan with deadlines and a visitor that can fail.
func walk(ctx context.Context, store *db.DB, r db.Range, visit func(records.Record) error) (err error) {
	it, err := store.NewIterator(ctx, db.Range{Start: r.Start, End: r.End, KeysOnly: r.KeysOnly})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, it.Close()) }()
	first, next := it.First, it.Next
	if r.Reverse {
		first, next = it.Last, it.Prev
	}
	for n, ok := 1, first(); ok; n, ok = n+1, next() {
		rec := records.Record{Key: it.Key(), Value: it.Value(), Deadline: it.Deadline()}
		if err := cmp.Or(it.Err(), ctx.Err()); err != nil {
			return err
		}
		if err := visit(rec); err != nil {
			return err
		}
		if n == r.Limit {
			break
		}
	}
	return nil
}

func isEmpty(ctx context.Context, store *db.DB) (bool, error) {
	empty := true
	err := store.Scan(ctx, db.Range{Limit: 1, KeysOnly: true}, func(_, _ []byte) bool {
		empty = false
		return false
	})
	return empty && err == nil, err
}
