package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// badgerIndexCacheBytes holds decrypted indexes; Badger needs some for an encrypted store.
const badgerIndexCacheBytes = 64 << 20

type badgerStore struct {
	*badger.DB
	log          *badgerErrors
	dropUserMeta bool
}

func readBadger(_ context.Context, dir string, opts Options) (source, error) {
	log := new(badgerErrors)
	d, err := badger.Open(badger.DefaultOptions(dir).WithValueDir(cmp.Or(opts.BadgerValueDir, dir)).
		WithReadOnly(true).WithLogger(log).WithVerifyValueChecksum(true).
		WithEncryptionKey(opts.BadgerKey).WithIndexCacheSize(badgerIndexCacheBytes))
	// Badger flattens this error into text on its way up.
	if err != nil && strings.Contains(err.Error(), badger.ErrTruncateNeeded.Error()) {
		return nil, fmt.Errorf("the store was not closed cleanly; open and close it once with the program that owns it: %w", err)
	}
	if err != nil {
		return nil, err
	}
	// Badger's iterator takes a damaged block for the end of its table, so look for damage first.
	if err := errors.Join(verifyBadger(d), log.err()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return badgerStore{d, log, opts.DropUserMeta}, nil
}

// verifyBadger is VerifyChecksum, which panics on a block that is too damaged to decompress or parse.
func verifyBadger(d *badger.DB) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a table is damaged: Badger cannot decode one of its blocks to verify its checksum")
		}
	}()
	return d.VerifyChecksum()
}

// badgerErrors is a badger.Logger that keeps the first error. Badger only logs
// a value that it cannot read, or a table that it cannot load, and carries on.
type badgerErrors struct {
	first atomic.Pointer[error]
}

func (l *badgerErrors) Errorf(format string, args ...any) {
	l.first.CompareAndSwap(nil, new(fmt.Errorf("badger: "+format, args...)))
}

func (*badgerErrors) Warningf(string, ...any) {}
func (*badgerErrors) Infof(string, ...any)    {}
func (*badgerErrors) Debugf(string, ...any)   {}

func (l *badgerErrors) err() error {
	if err := l.first.Load(); err != nil {
		return *err
	}
	return nil
}

func (s badgerStore) seek(_ context.Context, start []byte) (cursor, error) {
	txn := s.NewTransaction(false)
	it := txn.NewIterator(badger.IteratorOptions{})
	it.Seek(start)
	return &badgerCursor{store: s, txn: txn, it: it}, nil
}

type badgerCursor struct {
	store badgerStore
	txn   *badger.Txn
	it    *badger.Iterator
	entry entry
}

func (c *badgerCursor) next() (_ *entry, err error) {
	if !c.it.Valid() {
		return nil, c.store.log.err()
	}
	item, e := c.it.Item(), &c.entry
	e.key, e.deadline = item.KeyCopy(e.key), time.Time{}
	if item.UserMeta() != 0 && !c.store.dropUserMeta {
		return nil, fmt.Errorf("key %.64q has a UserMeta byte, which Sluice cannot hold; --drop-user-meta copies entries without it", e.key)
	}
	if seconds := item.ExpiresAt(); seconds != 0 {
		e.deadline = time.Unix(int64(seconds), 0)
	}
	e.value, err = item.ValueCopy(e.value)
	if err := errors.Join(err, c.store.log.err()); err != nil {
		return nil, fmt.Errorf("key %.64q: %w", e.key, err)
	}
	c.it.Next()
	return e, nil
}

func (c *badgerCursor) Close() error {
	c.it.Close()
	c.txn.Discard()
	return nil
}
