package engine

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"time"

	"github.com/dgraph-io/badger/v4"
)

var badgerEngines = []Engine{{Name: "badger", Family: "Badger", WritesOnly: true, Open: openBadger}}

// Badger frees space in its value log only when the application asks.
const (
	valueLogGCInterval = 30 * time.Second
	valueLogGCRatio    = 0.5
)

func openBadger(_ context.Context, c Config) (Store, error) {
	d, err := badger.Open(badger.DefaultOptions(c.Dir).
		WithLoggingLevel(badger.ERROR).
		WithDetectConflicts(false).
		WithMetricsEnabled(false).
		WithValueThreshold(minSeparatedBytes).
		WithMemTableSize(c.memtableBytes()).
		WithNumMemtables(memtableCount).
		WithBlockCacheSize(c.cacheBytes()).
		WithBaseLevelSize(baseLevelBytes).
		WithNumCompactors(backgroundJobs))
	if err != nil {
		return nil, err
	}
	s := badgerStore{db: d, closing: make(chan struct{})}
	go s.collectValueLog()
	return s, nil
}

type badgerStore struct {
	db      *badger.DB
	closing chan struct{}
}

func (s badgerStore) collectValueLog() {
	for {
		select {
		case <-s.closing:
			return
		case <-time.After(valueLogGCInterval):
		}
		if err := s.db.RunValueLogGC(valueLogGCRatio); err != nil && !errors.Is(err, badger.ErrNoRewrite) {
			log.Print("badger: value log collection: ", err)
		}
	}
}

func (s badgerStore) Close() error {
	s.closing <- struct{}{} // waits for a collection that is under way
	return s.db.Close()
}

func (s badgerStore) Put(_ context.Context, key, value []byte, durable bool) error {
	err := s.db.Update(func(txn *badger.Txn) error { return txn.Set(key, value) })
	if err != nil || !durable {
		return err
	}
	return s.db.Sync()
}

func (s badgerStore) Sync(context.Context) error { return s.db.Sync() }

func (badgerStore) Get(context.Context, []byte, []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}

func (badgerStore) Scan(context.Context, []byte, int, func(key, value []byte) bool) error {
	return errors.ErrUnsupported
}

func (s badgerStore) Busy() bool {
	for _, level := range s.db.Levels() {
		if level.Score >= 1 {
			return true
		}
	}
	return false
}

func (s badgerStore) Stats() (json.RawMessage, error) { return jsonLines(s.db.LevelsToString()) }
