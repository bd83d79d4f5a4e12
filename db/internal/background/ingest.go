package background

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// ErrUnsorted means that keys did not ascend.
var ErrUnsorted = errors.New("ingested keys must ascend")

// Ingest writes one commit straight to tables. Its writes take their place in the store's order when it commits.
type Ingest struct {
	sorter
	feed      *feed
	end       func()
	ascending bool
	lastKey   []byte // nil before the first
}

// Ingest begins an ingest, which must be closed. It ends early if the store closes.
func (w *Worker) Ingest(ctx context.Context, ascending bool) (*Ingest, error) {
	if err := w.writes.Pace(ctx, nil, 0, false); err != nil {
		return nil, err
	}
	// Close cancels but cannot wait: the user's code between calls may take for ever.
	if err := w.tree.Hold(); err != nil {
		return nil, err
	}
	version, err := w.tree.Tables()
	if err != nil {
		w.tree.Unhold()
		return nil, err
	}
	in := &Ingest{sorter: sorter{w: w, version: version, intake: &intake{w: w}}, ascending: ascending}
	in.ctx, in.end = w.upkeep.bind(ratelimit.WithClass(ctx, ratelimit.Flush))
	take := in.addUnsorted
	if ascending {
		take = in.addSorted
	}
	in.feed = newFeed(w.tree.Env.Codec, w.tree.Env.Arena.Limit(), take)
	return in, nil
}

// DeleteRange deletes span from the store. It must come before any other write.
func (in *Ingest) DeleteRange(span keys.Span) {
	in.count++
	in.deletes = in.deletes.With(rangedel.Fragment{Span: span.Clone(), Seq: in.count})
}

// Add takes a write with a raw value, as batch.Add does.
func (in *Ingest) Add(key []byte, header keys.Payload, body []byte) error {
	if in.ascending {
		if in.lastKey == nil {
			in.lastKey = []byte{}
		} else if bytes.Compare(key, in.lastKey) <= 0 {
			return fmt.Errorf("%w: %.64q follows %.64q", ErrUnsorted, key, in.lastKey)
		}
		in.lastKey = append(in.lastKey[:0], key...)
	}
	return in.w.cause(in.feed.add(key, header, body))
}

// Commit applies everything, durably and at once, if txn is nil or its reads still hold.
func (in *Ingest) Commit(txn *commit.Txn) error {
	w, err := in.w, in.feed.flush()
	if err == nil {
		err = in.finish()
	}
	if err == nil && len(in.runs) > 0 && in.intake != nil && !in.intake.hasRoom() { // the last table counts too
		err = vfs.ErrNoSpace
	}
	for err == nil && len(w.tree.Manifest().Levels)+len(in.runs) > compaction.MaxRuns {
		if err = w.writes.Err(); err == nil {
			err = alarm.Sleep(in.ctx, blockedPause)
		}
	}
	if err != nil || in.count == 0 {
		return w.cause(err)
	}
	installing, err := w.writes.CommitBypass(in.ctx, w.bypass(in.runs, in.deletes, in.count, txn))
	if installing {
		in.runs = nil
	}
	return w.cause(err)
}

// bypass returns the commit of count writes, which made these runs and deleted these ranges.
func (w *Worker) bypass(runs [][]*tree.Table, deletes rangedel.Set, count uint64, txn *commit.Txn) commit.Bypass {
	var written rangedel.Set // as a set of spans
	bypass, tables := commit.Bypass{Count: count, Txn: txn}, slices.Concat(runs...)
	for _, t := range tables {
		written = written.With(rangedel.Fragment{Span: t.Span})
	}
	for f := range deletes.All() {
		written = written.With(f)
	}
	for f := range written.All() {
		bypass.Spans = append(bypass.Spans, f.Span)
	}
	bypass.Install = func(base keys.Seq) error {
		w.tree.Records.Advance(base + count)
		w.tree.Records.Forget(func(key []byte) bool { return written.Find(key) != nil })
		w.FlushBytes.Add(sumBytes(tables))
		return w.apply(w.upkeep.ctx, tree.Edit{Added: tables, Reveal: base + count, Change: func(m *manifest.Manifest) {
			m.FlushedSeq = base + count
			setSeqBase(tables, base)
			for _, run := range runs {
				m.Levels = append(m.Levels, described(run))
			}
			for f := range deletes.All() {
				m.Deletes = m.Deletes.With(rangedel.Fragment{Span: f.Span, Seq: base + f.Seq})
			}
		}}, nil)
	}
	return bypass
}

// Close discards whatever was not committed.
func (in *Ingest) Close() {
	in.end()
	in.feed.wait()
	in.discard()
	in.w.tree.Drop(in.version)
	in.w.tree.Unhold()
}

// CommitLarge commits a batch of raw values that is too large for a memtable.
func (w *Worker) CommitLarge(ctx context.Context, b *batch.Batch, txn *commit.Txn) error {
	in, err := w.Ingest(ctx, b.Ascends())
	if err != nil {
		return err
	}
	defer in.Close()
	if !b.HasPuts {
		in.intake = nil
		if err := w.writes.Pace(ctx, b, int64(len(b.Data)), true); err != nil {
			return err
		}
	}
	for key, payload := range b.All() {
		if b.Count == 1 && b.HasPuts { // one huge value, which the feed would copy twice
			err = w.cause(in.addNext(key, w.tree.Env.Codec.ForMemory(payload, new([]byte))))
		} else {
			err = in.Add(key, payload, nil)
		}
		if err != nil {
			return err
		}
	}
	return in.Commit(txn)
}
