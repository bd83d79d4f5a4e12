package migrate

import (
	"bytes"
	"context"

	"github.com/sluice/sluice/db"
)

type sluiceStore struct{ *db.DB }

func readSluice(ctx context.Context, dir string, opts Options) (source, error) {
	d, err := db.Open(ctx, dir, db.Options{ReadOnly: true, Budget: opts.Budget})
	return sluiceStore{d}, err
}

func writeSluice(ctx context.Context, dir string, opts Options) (target, error) {
	d, err := db.Open(ctx, dir, db.Options{Create: true, Budget: opts.Budget})
	return sluiceStore{d}, err
}

func (s sluiceStore) lastKey(ctx context.Context) (last []byte, found bool, err error) {
	err = s.Scan(ctx, db.Range{Reverse: true, Limit: 1, KeysOnly: true}, func(key, _ []byte) bool {
		last, found = bytes.Clone(key), true
		return false
	})
	return last, found, err
}

func (s sluiceStore) load(ctx context.Context, fill func(put func(*entry) error) error) error {
	return s.Ingest(ctx, db.IngestOptions{}, func(in *db.Ingester) error {
		return fill(func(e *entry) error { return in.PutUntil(e.key, e.value, e.deadline) })
	})
}

func (s sluiceStore) seek(ctx context.Context, start []byte) (cursor, error) {
	it, err := s.NewIterator(ctx, db.Range{Start: start})
	return sluiceCursor{it}, err
}

type sluiceCursor struct{ *db.Iterator }

func (c sluiceCursor) next() (*entry, error) {
	if !c.Next() {
		return nil, c.Err()
	}
	return &entry{c.Key(), c.Value(), c.Deadline()}, c.Err()
}
