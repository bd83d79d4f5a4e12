package calls

import (
	"errors"
	"fmt"
	"os"
	"time"
)

// This file times the calls on a whole store. They come before any write, so
// that each engine has the same records.

// Names in a job's directory.
const (
	storeName  = "store"
	backupName = "backup"
	exportName = "export.csv"
	copyName   = "copy" // a second store
)

// once times work that handles every record.
func (t *trial) once(work func() error) error {
	return t.timed(func() (int, error) { return t.data.count, work() })
}

// again calls round, which times a part of itself, until a cell's time has passed.
func (t *trial) again(round func() error) error {
	for start := time.Now(); ; {
		if err := round(); err != nil || time.Since(start) >= t.CellTime {
			return err
		}
	}
}

func (t *trial) fillByBatches() error {
	all := t.data.shuffled()
	if t.plan.appends {
		all = t.data.sorted()
	}
	if err := t.once(func() error { return errors.Join(putInBatches(t.store, all), t.store.sync()) }); err != nil {
		return err
	}
	return errors.Join(t.store.compact(), t.verifyEnds(t.store))
}

func (t *trial) fillByIngest() error {
	return errors.Join(t.once(func() error { return t.store.ingest(t.data.sorted()) }), t.verifyEnds(t.store))
}

// verifyEnds reads the first record and the last.
func (t *trial) verifyEnds(s store) error {
	for _, i := range []int{0, t.data.count - 1} {
		key := t.data.key(nil, i)
		value, err := s.get(key)
		if err := t.data.verify(key, value, err); err != nil {
			return err
		}
	}
	return nil
}

// withCopy opens the second store. After work it must hold the records, and is deleted.
func (t *trial) withCopy(work func(store) error) error {
	s, err := t.product.open(t.path(copyName))
	if err != nil {
		return err
	}
	if err = work(s); err == nil {
		err = t.verifyEnds(s)
	}
	return errors.Join(err, s.close(), os.RemoveAll(t.path(copyName)))
}

func (t *trial) verifyCopy() error { return t.withCopy(func(store) error { return nil }) }

func (t *trial) ingest() error {
	return t.withCopy(func(s store) error { return t.once(func() error { return s.ingest(t.data.sorted()) }) })
}

func (t *trial) checkpoint() error {
	err := t.again(func() error {
		if err := os.RemoveAll(t.path(copyName)); err != nil {
			return err
		}
		return t.timed(func() (int, error) { return 1, t.store.checkpoint(t.path(copyName)) })
	})
	if err != nil {
		return err
	}
	return t.verifyCopy()
}

func (t *trial) writeBackup() error { return t.store.backup(t.path(backupName)) }

func (t *trial) backup() error { return t.once(t.writeBackup) }

// ensure makes what an earlier cell would have left, if that cell was not chosen.
func (t *trial) ensure(name string, write func() error) error {
	_, err := os.Stat(t.path(name))
	if errors.Is(err, os.ErrNotExist) {
		return write()
	}
	return err
}

// restore ends with an open store.
func (t *trial) restore() error {
	if err := t.ensure(backupName, t.writeBackup); err != nil {
		return err
	}
	var restored store
	err := t.once(func() (err error) {
		if err := t.product.restore(t.path(backupName), t.path(copyName)); err != nil {
			return err
		}
		restored, err = t.product.open(t.path(copyName))
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(t.verifyEnds(restored), restored.close(), os.RemoveAll(t.path(copyName)))
}

func (t *trial) verifyCount(entries int64) error {
	if entries != int64(t.data.count) {
		return fmt.Errorf("found %d entries of %d", entries, t.data.count)
	}
	return nil
}

func (t *trial) check() error {
	if err := t.store.close(); err != nil {
		return err
	}
	err := t.once(func() error {
		entries, err := t.product.check(t.path(storeName))
		return errors.Join(err, t.verifyCount(entries))
	})
	return errors.Join(err, t.open())
}

// openAndRead includes the first reads, so that an engine gains nothing by putting off its work until then.
func (t *trial) openAndRead() error {
	if err := t.open(); err != nil {
		return err
	}
	return t.verifyEnds(t.store)
}

func (t *trial) timeOpen() error {
	return t.again(func() error {
		if err := t.store.close(); err != nil {
			return err
		}
		return t.timed(func() (int, error) { return 1, t.openAndRead() })
	})
}

func (t *trial) timeClose() error {
	return t.again(func() error {
		if err := t.timed(func() (int, error) { return 1, t.store.close() }); err != nil {
			return err
		}
		return t.openAndRead()
	})
}
