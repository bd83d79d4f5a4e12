package calls

import (
	"context"
	"errors"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/db"
)

type sluiceProduct struct {
	ctx    context.Context
	config engine.Config
}

func (p sluiceProduct) options() db.Options {
	return db.Options{Budget: p.config.Budget, MemoryBytes: p.config.MemoryBytes, NoPageCache: !p.config.PageCache}
}

func (p sluiceProduct) open(dir string) (store, error) {
	opts := p.options()
	opts.Create = true
	d, err := db.Open(p.ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	return &sluiceStore{p.ctx, d, d.NoSync()}, nil
}

func (p sluiceProduct) restore(backupDir, dir string) error {
	return db.Restore(p.ctx, backupDir, dir, p.options())
}

func (p sluiceProduct) check(dir string) (int64, error) {
	report, err := db.Check(p.ctx, dir, p.options())
	return report.Entries, err
}

type sluiceStore struct {
	ctx    context.Context
	db     *db.DB
	noSync db.Writer
}

func (s *sluiceStore) read(r db.Reader, key []byte) ([]byte, error) {
	value, err := r.Get(s.ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return nil, nil
	}
	return value, err
}

func (s *sluiceStore) get(key []byte) ([]byte, error) { return s.read(s.db, key) }

func (s *sluiceStore) has(key []byte) (bool, error) { return s.db.Has(s.ctx, key) }

func (s *sluiceStore) getMany(keys [][]byte) ([][]byte, error) { return s.db.GetMany(s.ctx, keys) }

func (s *sluiceStore) snapshotGet(key []byte) ([]byte, error) {
	snapshot, err := s.db.Snapshot()
	if err != nil {
		return nil, err
	}
	value, err := s.read(snapshot, key)
	return value, errors.Join(err, snapshot.Close())
}

func (s *sluiceStore) scan(sp span, yield func(key, value []byte) bool) error {
	r := db.Range{Start: sp.from, Limit: sp.limit, Reverse: sp.reverse, KeysOnly: sp.keysOnly}
	if sp.reverse {
		r.Start, r.End = nil, sp.from
	}
	return s.db.Scan(s.ctx, r, yield)
}

func (s *sluiceStore) newCursor() (cursor, error) {
	it, err := s.db.NewIterator(s.ctx, db.Range{})
	if err != nil {
		return nil, err
	}
	return sluiceCursor{it}, nil
}

type sluiceCursor struct{ *db.Iterator }

func (c sluiceCursor) seek(target []byte) (key, value []byte, err error) {
	if !c.SeekGE(target) {
		return nil, nil, c.Err()
	}
	return c.Key(), c.Value(), nil
}

func (s *sluiceStore) writer(d durability) db.Writer {
	if d == durable {
		return s.db
	}
	return s.noSync
}

func (s *sluiceStore) put(key, value []byte, d durability) error {
	return s.writer(d).Put(s.ctx, key, value)
}

func (s *sluiceStore) delete(key []byte, d durability) error { return s.writer(d).Delete(s.ctx, key) }

func (s *sluiceStore) deleteRange(start, end []byte) error {
	return s.db.DeleteRange(s.ctx, start, end)
}

func (s *sluiceStore) newBatch() batch { return &sluiceBatch{store: s} }

type sluiceBatch struct {
	store *sluiceStore
	batch db.Batch
}

func (b *sluiceBatch) put(key, value []byte) error {
	b.batch.Put(key, value)
	return nil
}

func (b *sluiceBatch) commit(d durability) error {
	defer b.batch.Reset()
	return b.store.writer(d).Apply(b.store.ctx, &b.batch)
}

// transact tries again after a conflict, so only commits count.
func (s *sluiceStore) transact(keys [][]byte, change func(key, old []byte) ([]byte, error)) error {
	for {
		err := s.db.Update(s.ctx, func(t *db.Txn) error {
			for _, key := range keys {
				value, err := s.read(t, key)
				if err != nil {
					return err
				}
				if value, err = change(key, value); err != nil {
					return err
				}
				if err := t.Put(key, value); err != nil {
					return err
				}
			}
			return nil
		})
		if !errors.Is(err, db.ErrConflict) {
			return err
		}
	}
}

func (s *sluiceStore) sync() error { return s.db.Sync(s.ctx) }

func (s *sluiceStore) ingest(sorted source) error {
	return s.db.Ingest(s.ctx, db.IngestOptions{}, func(in *db.Ingester) error { return sorted(in.Put) })
}

// load does what "sluice import" does.
func (s *sluiceStore) load(unsorted source) error {
	return s.db.Ingest(s.ctx, db.IngestOptions{Unsorted: true}, func(in *db.Ingester) error { return unsorted(in.Put) })
}

func (s *sluiceStore) compact() error { return s.db.Compact(s.ctx, nil, nil) }

func (s *sluiceStore) checkpoint(dir string) error { return s.db.Checkpoint(s.ctx, dir) }

func (s *sluiceStore) backup(dir string) error {
	_, err := s.db.Backup(s.ctx, dir)
	return err
}

func (s *sluiceStore) busy() bool { return !s.db.Stats().Tree.Settled }

func (s *sluiceStore) close() error { return s.db.Close() }
