package migrate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
)

const (
	// badgerIndexCacheBytes holds decrypted indexes; Badger needs some for an encrypted store.
	badgerIndexCacheBytes = 64 << 20

	// badgerMaxLevels is all that its manifest can name. Badger panics on a table in a level that it was not told of.
	badgerMaxLevels = 256

	// badgerMergeBit marks, in an item's meta byte, a value given to MergeOperator.Add.
	badgerMergeBit = 1 << 3
)

type badgerStore struct {
	db           *badger.DB
	links        string // the directory that Badger has open
	log          *badgerErrors
	dropUserMeta bool
}

// readBadger lets Badger see only links to the tables, because even when read-only it removes
// those that its manifest does not list. It opens and locks the value directory itself.
func readBadger(_ context.Context, dir string, opts Options) (_ source, err error) {
	links, err := os.MkdirTemp("", "sluice-migrate-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(errors.New(strings.ReplaceAll(err.Error(), links, dir)), os.RemoveAll(links))
		}
	}()
	if err := linkBadgerFiles(dir, links); err != nil {
		return nil, err
	}
	log := new(badgerErrors)
	d, err := badger.Open(badger.DefaultOptions(links).WithValueDir(cmp.Or(opts.BadgerValueDir, dir)).
		WithReadOnly(true).WithLogger(log).WithVerifyValueChecksum(true).WithMaxLevels(badgerMaxLevels).
		WithEncryptionKey(opts.BadgerKey).WithIndexCacheSize(badgerIndexCacheBytes))
	if err != nil {
		return nil, err
	}
	// Badger's iterator takes a damaged block for the end of its table, so look for damage first.
	if err := errors.Join(verifyBadger(d), log.err()); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return badgerStore{db: d, links: links, log: log, dropUserMeta: opts.DropUserMeta}, nil
}

func (s badgerStore) Close() error { return errors.Join(s.db.Close(), os.RemoveAll(s.links)) }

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
	txn := s.db.NewTransaction(false)
	it := txn.NewIterator(badger.IteratorOptions{AllVersions: true})
	it.Seek(start)
	return &badgerCursor{store: s, txn: txn, it: it}, nil
}

// badgerCursor's iterator is always at the newest version of a key.
type badgerCursor struct {
	store badgerStore
	txn   *badger.Txn
	it    *badger.Iterator
	entry entry
}

func (c *badgerCursor) next() (_ *entry, err error) {
	e := &c.entry
	for c.it.Valid() && c.it.Item().IsDeletedOrExpired() {
		e.key = c.it.Item().KeyCopy(e.key)
		c.skipVersions(e.key)
	}
	if !c.it.Valid() {
		return nil, c.store.log.err()
	}
	item := c.it.Item()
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
	if c.awaitsMerge(e.key) {
		return nil, fmt.Errorf("key %.64q has values that a merge operator has not combined yet; "+
			"in the program that owns the store, call GetMergeOperator for it and then Stop", e.key)
	}
	c.skipVersions(e.key)
	return e, nil
}

// awaitsMerge passes over the versions of key that MergeOperator.Get would combine.
// It reports whether there are several, and a merge operator wrote any of them.
func (c *badgerCursor) awaitsMerge(key []byte) bool {
	versions, hasOperand := 0, false
	for ; c.isAt(key) && !c.it.Item().IsDeletedOrExpired(); c.it.Next() {
		versions++
		if isMergeOperand(c.it.Item()) {
			hasOperand = true
		}
		if c.it.Item().DiscardEarlierVersions() {
			break
		}
	}
	return hasOperand && versions > 1
}

// badgerMetaField finds the byte that holds badgerMergeBit, for which Badger has no method.
var badgerMetaField, _ = reflect.TypeFor[badger.Item]().FieldByName("meta")

func isMergeOperand(item *badger.Item) bool {
	return reflect.ValueOf(item).Elem().FieldByIndex(badgerMetaField.Index).Uint()&badgerMergeBit != 0
}

func (c *badgerCursor) isAt(key []byte) bool {
	return c.it.Valid() && bytes.Equal(c.it.Item().Key(), key)
}

func (c *badgerCursor) skipVersions(key []byte) {
	for c.isAt(key) {
		c.it.Next()
	}
}

func (c *badgerCursor) Close() error {
	c.it.Close()
	c.txn.Discard()
	return nil
}
