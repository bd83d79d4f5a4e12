package db

import (
	"errors"
	"fmt"

	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/ingest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound means that a key has no value. It is never wrapped.
	ErrNotFound = errors.New("key not found")
	// ErrNoStore means that the directory holds no store, or that one of its volumes is missing.
	ErrNoStore = recovery.ErrNoStore
	// ErrClosed means that the store or the handle has been closed.
	ErrClosed = tree.ErrClosed
	// ErrTxnDone means that a transaction was committed or discarded, or that its context ended. It matches ErrClosed too.
	ErrTxnDone error = txnDone{}
	// ErrLocked means that the store is open elsewhere, in this process or another.
	ErrLocked = vfs.ErrLocked
	// ErrReadOnly refuses a write to a store opened with ReadOnly.
	ErrReadOnly = errors.New("store is open read-only")
	// ErrTooLarge refuses a key, value or batch over its limit, before any I/O.
	ErrTooLarge = errors.New("too large")
	// ErrConflict means that a transaction lost a race, and may be run again. It is never wrapped.
	ErrConflict = commit.ErrConflict
	// ErrCorrupt means that stored bytes are damaged. The message names the file and offset.
	ErrCorrupt = wire.ErrCorrupt
	// ErrNewerFormat means that a later version of Sluice wrote the store.
	ErrNewerFormat = wire.ErrNewerFormat
	// ErrNoSpace refuses new values while the disk is full. Reads and deletes go on.
	ErrNoSpace = vfs.ErrNoSpace
	// ErrUncertain marks the only failed writes that may still be applied, in their place in the order.
	ErrUncertain = commit.ErrUncertain
	// ErrUnsorted means that the keys of a sorted Ingest did not ascend.
	ErrUnsorted = ingest.ErrUnsorted
)

type txnDone struct{}

func (txnDone) Error() string { return "transaction has ended" }
func (txnDone) Unwrap() error { return ErrClosed }

// The limits past which a write gets ErrTooLarge. A batch's size is Batch.Size.
const (
	MaxKeyBytes   = keys.MaxKeyBytes
	MaxValueBytes = keys.MaxValueBytes
	MaxBatchBytes = keys.MaxBatchBytes
)

func checkSize(what string, size, limit int) error {
	if size > limit {
		return fmt.Errorf("%s of %d bytes is %w: the limit is %d", what, size, ErrTooLarge, limit)
	}
	return nil
}

func checkRecord(key, value []byte) error {
	if err := checkSize("key", len(key), MaxKeyBytes); err != nil {
		return err
	}
	return checkSize("value", len(value), MaxValueBytes)
}

// checkSpan allows one byte more than a key, so that a range can end just after any key.
func checkSpan(start, end []byte) error {
	return checkSize("range bound", max(len(start), len(end)), MaxKeyBytes+1)
}
