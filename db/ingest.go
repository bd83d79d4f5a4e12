package db

import (
	"cmp"
	"context"
	"time"

	"github.com/sluice/sluice/db/internal/ingest"
	"github.com/sluice/sluice/internal/keys"
)

// IngestOptions configure Ingest.
type IngestOptions struct {
	// Replace, if set, is a range to delete in the same step, before the new keys are added.
	Replace *Range
	// Unsorted allows keys in any order; the last Put of a key wins. Otherwise they must ascend.
	Unsorted bool
}

// Ingester takes the entries of an Ingest. It is valid only during the function given to Ingest.
type Ingester struct {
	inner *ingest.Ingest
	bytes int64
	err   error
}

// Ingest writes what fill puts straight to tables, in bounded memory, and then makes it
// all visible and durable at once. If fill or a Put fails, nothing changes. It costs one
// operation for each 256 KiB, and a flush; other writers wait only for the last step.
func (d *DB) Ingest(ctx context.Context, opts IngestOptions, fill func(*Ingester) error) error {
	if err := d.writable(); err != nil {
		return err
	}
	inner, err := d.ingests.Begin(ctx, !opts.Unsorted)
	if err != nil {
		return err
	}
	in := &Ingester{inner: inner}
	defer func() {
		in.err = ErrClosed
		inner.Close()
	}()
	if r := opts.Replace; r != nil {
		if err := cmp.Or(checkSpan(r.Start, r.End), r.refuseLimit("Ingest")); err != nil {
			return err
		}
		inner.DeleteRange(r.span())
	}
	if err = fill(in); err == nil && in.err == nil {
		if err = inner.Commit(nil); err == nil {
			d.counts.userBytes.Add(in.bytes)
		}
	}
	return cmp.Or(err, in.err)
}

// Put adds an entry. The caller may reuse its slices on return. A failed write shows in a later call.
func (in *Ingester) Put(key, value []byte) error { return in.PutUntil(key, value, time.Time{}) }

// PutUntil adds an entry that expires, as Batch.PutUntil does.
func (in *Ingester) PutUntil(key, value []byte, deadline time.Time) error {
	if in.err = cmp.Or(in.err, checkRecord(key, value)); in.err != nil {
		return in.err
	}
	in.bytes += int64(len(key) + len(value))
	var header [keys.MaxHeaderBytes]byte
	in.err = in.inner.Add(key, keys.AppendHeader(header[:0], keys.Raw, deadlineOf(deadline)), value)
	return in.err
}
