package engine

import (
	"context"
	"time"

	"github.com/sluice/sluice/bench/shape"
	"github.com/sluice/sluice/db"
)

var _ shape.Store = sluiceStore{}

func (s sluiceStore) First(ctx context.Context, prefix []byte, yield func(key, value []byte) bool) error {
	r := db.Prefix(prefix)
	r.Limit = 1
	return s.db.Scan(ctx, r, yield)
}

func (s sluiceStore) Last(ctx context.Context, prefix []byte, limit int, yield func(key, value []byte) bool) error {
	r := db.Prefix(prefix)
	r.Limit, r.Reverse = limit, true
	return s.db.Scan(ctx, r, yield)
}

func (s sluiceStore) NewBatch() shape.Batch { return &sluiceBatch{db: s.db} }

type sluiceBatch struct {
	db.Batch
	db *db.DB
}

func (b *sluiceBatch) Put(key, value []byte, deadline time.Time) { b.PutUntil(key, value, deadline) }

func (b *sluiceBatch) Commit(ctx context.Context, durable bool) error {
	defer b.Reset()
	if durable {
		return b.db.Apply(ctx, &b.Batch)
	}
	return b.db.NoSync().Apply(ctx, &b.Batch)
}
