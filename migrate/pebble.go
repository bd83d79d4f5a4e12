package migrate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// pebbleBatchBytes stays well inside Pebble's default memtable of 4 MiB.
const pebbleBatchBytes = 1 << 20

type pebbleStore struct {
	*pebble.DB
	dropExpiry bool
}

// pebbleUpgrade is for stores in the formats that only Pebble v1 reads, which include its default.
const pebbleUpgrade = "go run github.com/cockroachdb/pebble/cmd/pebble@v1.1.5 db upgrade"

func readPebble(_ context.Context, dir string, opts Options) (source, error) {
	d, err := openPebbleReadOnly(dir, opts.PebbleWALDirs)
	// Pebble has no value for this error.
	if err != nil && strings.Contains(err.Error(), "format major version") && strings.Contains(err.Error(), "no longer supported") {
		return nil, fmt.Errorf("%w; upgrade the store, or a copy of it, with: %s %s", err, pebbleUpgrade, dir)
	}
	return pebbleStore{DB: d}, err
}

func openPebbleReadOnly(dir string, namedWALDirs []string) (*pebble.DB, error) {
	walDirs, err := pebbleWALDirs(dir, namedWALDirs)
	if err != nil {
		return nil, err
	}
	opts := pebbleOptions(true)
	for _, walDir := range walDirs {
		opts.WALRecoveryDirs = append(opts.WALRecoveryDirs, wal.Dir{FS: vfs.Default, Dirname: walDir})
	}
	opts.Unsafe.AllowMissingWALDirs = true // They may have moved, and pebbleWALDirs has accounted for each.
	return pebble.Open(dir, opts)
}

func writePebble(_ context.Context, dir string, opts Options) (target, error) {
	d, err := pebble.Open(dir, pebbleOptions(false))
	return pebbleStore{d, opts.DropExpiry}, err
}

func pebbleOptions(readOnly bool) *pebble.Options {
	return &pebble.Options{
		ReadOnly: readOnly,
		Logger:   quietPebble{pebble.DefaultLogger},
		// By default Pebble ends the process on damage. The read also returns an error, which is enough.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
}

type quietPebble struct{ pebble.Logger }

func (quietPebble) Infof(string, ...any) {}

func (s pebbleStore) lastKey(context.Context) ([]byte, bool, error) {
	it, err := s.NewIter(nil)
	if err != nil {
		return nil, false, err
	}
	if !it.Last() {
		return nil, false, it.Close()
	}
	last := bytes.Clone(it.Key())
	return last, true, it.Close()
}

func (s pebbleStore) load(_ context.Context, fill func(put func(*entry) error) error) error {
	batch := s.NewBatch()
	err := fill(func(e *entry) error {
		if !e.deadline.IsZero() && !s.dropExpiry {
			return errors.New("it expires, which a Pebble key cannot; --drop-expiry makes such keys permanent")
		}
		if batch.Len() >= pebbleBatchBytes {
			if err := batch.Commit(pebble.NoSync); err != nil {
				return err
			}
			batch.Reset()
		}
		return batch.Set(e.key, e.value, nil)
	})
	if err == nil {
		err = batch.Commit(pebble.Sync)
	}
	return errors.Join(err, batch.Close())
}

// delete is durable once the store is closed.
func (s pebbleStore) delete(key []byte) error {
	return s.Delete(key, pebble.NoSync)
}

func (s pebbleStore) seek(ctx context.Context, start []byte) (cursor, error) {
	it, err := s.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: start, KeyTypes: pebble.IterKeyTypePointsAndRanges})
	return &pebbleCursor{Iterator: it}, err
}

type pebbleCursor struct {
	*pebble.Iterator
	started bool
}

func (c *pebbleCursor) next() (*entry, error) {
	if c.started {
		c.Next()
	} else {
		c.First()
		c.started = true
	}
	if !c.Valid() {
		return nil, c.Error()
	}
	if _, hasRange := c.HasPointAndRange(); hasRange {
		return nil, fmt.Errorf("key %.64q starts a range key, which Sluice cannot hold; remove it with RangeKeyDelete", c.Key())
	}
	value, err := c.ValueAndErr()
	return &entry{key: c.Key(), value: value}, err
}
