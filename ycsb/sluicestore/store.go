// Package sluicestore lets the ycsb driver run on a Sluice store. It is not a stable API.
package sluicestore

import (
	"context"
	"errors"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ycsb"
)

// New returns d as a ycsb.Store. The caller still closes d.
func New(d *db.DB) ycsb.Store { return &store{db: d, unsynced: d.NoSync()} }

type store struct {
	db       *db.DB
	unsynced db.Writer
}

func (s *store) Get(ctx context.Context, key, _ []byte) ([]byte, error) {
	value, err := s.db.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return nil, ycsb.ErrNotFound
	}
	return value, err
}

func (s *store) Put(ctx context.Context, key, value []byte, durable bool) error {
	if durable {
		return s.db.Put(ctx, key, value)
	}
	return s.unsynced.Put(ctx, key, value)
}

func (s *store) Scan(ctx context.Context, start []byte, limit int, yield func(key, value []byte) bool) error {
	return s.db.Scan(ctx, db.Range{Start: start, Limit: limit}, yield)
}

func (s *store) Sync(ctx context.Context) error { return s.db.Sync(ctx) }
