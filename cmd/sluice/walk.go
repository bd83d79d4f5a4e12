package main

import (
	"context"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

// walk gives visit the records in r.
func walk(ctx context.Context, store admin.Store, r db.Range, visit func(records.Record) error) error {
	return store.Walk(ctx, r, func(rec admin.Record) error { return visit(records.Record(rec)) })
}

func isEmpty(ctx context.Context, store *db.DB) (bool, error) {
	empty := true
	err := store.Scan(ctx, db.Range{Limit: 1, KeysOnly: true}, func(_, _ []byte) bool {
		empty = false
		return false
	})
	return empty && err == nil, err
}
