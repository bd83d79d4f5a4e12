package background

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/commit"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/manifest"
	"github.com/sluice/sluice/internal/memtable"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/internal/tree"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

const (
	// Unsorted input fills one buffer of this part of the memory while another is written.
	sortBufferShare, maxSortBufferBytes = 4, 512 << 20
	// maxIngestRuns leaves room under compaction.MaxRuns for the runs that urgent merges leave.
	maxIngestRuns = compaction.MaxRuns - compaction.UrgentRuns
)

// ErrUnsorted means that keys did not ascend.
var ErrUnsorted = errors.New("ingested keys must ascend")

// Ingest writes one commit straight to tables. Its writes are numbered from 1, and
// take their place in the store's order when it commits.
type Ingest struct {
	w         *Worker
	ctx       context.Context
	end       func()
	version   *tree.Version
	count     keys.Seq
	needsRoom func() error
	runs      [][]*tree.Table // oldest first
	deletes   rangedel.Set

	sorted  *output
	lastKey []byte

	buffer  *memtable.Memtable
	one     batch.Batch
	spilled chan spill // not nil while a buffer is being written
}

type spill struct {
	tables []*tree.Table
	err    error
}

// Ingest begins an ingest, which must be closed. It ends early if the store closes.
func (w *Worker) Ingest(ctx context.Context) (*Ingest, error) {
	if err := w.writes.Pace(ctx, 0, false, false); err != nil {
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
	ctx, cancel := context.WithCancel(ratelimit.WithClass(ctx, ratelimit.Flush))
	stop := context.AfterFunc(w.upkeep.ctx, cancel)
	return &Ingest{w: w, ctx: ctx, version: version, needsRoom: w.hasRoom, end: func() { stop(); cancel() }}, nil
}

func (in *Ingest) newOutput() *output {
	out := in.w.newOutput(in.ctx, in.version, in.version.Runs, in.w.tree.Env.Arena.Limit()/sortBufferShare, nil)
	out.opts.SeqBase, out.needsRoom = in.w.tree.Visible(), in.needsRoom
	return out
}

func (w *Worker) hasRoom() error {
	if free, _ := w.tree.Volumes.TableRoom(); free < w.reserveBytes.Load() {
		return vfs.ErrNoSpace
	}
	return nil
}

// DeleteRange deletes span from the store. It must come before any other write.
func (in *Ingest) DeleteRange(span keys.Span) {
	in.count++
	in.deletes = in.deletes.With(rangedel.Fragment{Span: span.Clone(), Seq: in.count})
}

// Append adds a write whose key follows all before it. It cannot be mixed with Add.
func (in *Ingest) Append(key []byte, payload keys.Payload) error {
	if in.sorted == nil {
		in.sorted = in.newOutput()
		in.count++
	} else if bytes.Compare(key, in.lastKey) <= 0 {
		return fmt.Errorf("%w: %.64q follows %.64q", ErrUnsorted, key, in.lastKey)
	}
	in.lastKey = append(in.lastKey[:0], key...)
	return in.cause(in.sorted.add(&keys.Entry{Key: key, Seq: in.count, Payload: payload}, compaction.Verdict{Keep: payload, Newest: true}, false))
}

// Add adds a write, in any order.
func (in *Ingest) Add(key []byte, payload keys.Payload) error {
	arena := in.w.tree.Env.Arena
	if in.buffer == nil {
		in.buffer = memtable.New(arena, in.count)
	}
	in.one.Reset()
	in.one.Add(key, payload, nil)
	if in.count = in.buffer.Add(&in.one); payload.Kind() == keys.DeleteRange {
		in.deletes = in.deletes.With(rangedel.Fragment{Span: keys.Span{Start: key, End: payload.Body()}.Clone(), Seq: in.count})
	}
	if in.buffer.Bytes() < min(arena.Limit()/sortBufferShare, maxSortBufferBytes) {
		return nil
	}
	return in.cause(in.spill())
}

// spill starts to write the buffer as a run, once the one before is written.
func (in *Ingest) spill() error {
	if err := in.collect(); err != nil || in.buffer == nil {
		return err
	}
	buffer, out, sieve, done := in.buffer, in.newOutput(), in.sieve(), make(chan spill, 1)
	in.buffer, in.spilled = nil, done
	go func() {
		var err error
		for e := range buffer.All() {
			if err = out.add(e, sieve.Judge(e), false); err != nil {
				break
			}
		}
		buffer.Unref()
		tables, err := out.finish(err)
		done <- spill{tables, err}
	}()
	return nil
}

func (in *Ingest) collect() error {
	if in.spilled == nil {
		return nil
	}
	s := <-in.spilled
	in.spilled = nil
	in.addRun(s.tables)
	return s.err
}

func (in *Ingest) addRun(tables []*tree.Table) {
	if len(tables) > 0 {
		in.runs = append(in.runs, tables)
	}
}

// sieve keeps the last write to each key. Its clock stands at 0: expiry can wait for a merge.
func (in *Ingest) sieve() *compaction.Sieve {
	return &compaction.Sieve{Readers: []compaction.Reader{{Seq: keys.MaxSeq}}}
}

// finish makes the runs durable, and few enough.
func (in *Ingest) finish() error {
	if out := in.sorted; out != nil {
		in.sorted = nil
		tables, err := out.finish(nil)
		in.addRun(tables)
		return err
	}
	if err := errors.Join(in.spill(), in.collect()); err != nil {
		return err
	}
	in.setSeqBase(0)
	for at := 0; len(in.runs) > maxIngestRuns; at++ {
		if at >= len(in.runs)-1 {
			at = 0
		}
		end := min(at+compaction.MaxRuns, at+len(in.runs)-maxIngestRuns+1, len(in.runs))
		var inputs []tree.Run
		for _, tables := range in.runs[at:end] {
			inputs = append(inputs, tree.Run{Tables: tables})
		}
		tables, err := in.w.rewrite(in.ctx, inputs, in.sieve(), in.newOutput(), new(atomic.Int64))
		if err != nil {
			return err
		}
		in.w.tree.Discard(slices.Concat(in.runs[at:end]...)...)
		in.runs = slices.Replace(in.runs, at, end, tables)
		in.setSeqBase(0)
	}
	return nil
}

func (in *Ingest) setSeqBase(base keys.Seq) {
	for _, t := range slices.Concat(in.runs...) {
		t.SeqBase = base
	}
}

// Commit applies everything, durably and at once, if txn is nil or its reads still hold.
func (in *Ingest) Commit(txn *commit.Txn) error {
	err := in.finish()
	for err == nil && len(in.w.tree.Manifest().Levels)+len(in.runs) > compaction.MaxRuns {
		if err = in.w.writes.Err(); err == nil {
			err = alarm.Sleep(in.ctx, blockedPause)
		}
	}
	if err != nil || in.count == 0 {
		return in.cause(err)
	}
	var written rangedel.Set // as a set of spans
	bypass, tables := commit.Bypass{Count: in.count, Txn: txn}, slices.Concat(in.runs...)
	for _, t := range tables {
		written = written.With(rangedel.Fragment{Span: t.Span})
	}
	for f := range in.deletes.All() {
		written = written.With(f)
	}
	for f := range written.All() {
		bypass.Spans = append(bypass.Spans, f.Span)
	}
	w, runs, deletes := in.w, in.runs, in.deletes
	bypass.Install = func(base keys.Seq) error {
		last := base + bypass.Count
		w.tree.Records.Advance(last)
		w.tree.Records.Forget(func(key []byte) bool { return written.Find(key) != nil })
		w.FlushBytes.Add(sumBytes(tables))
		return w.apply(w.upkeep.ctx, tree.Edit{Added: tables, Reveal: last, Change: func(m *manifest.Manifest) {
			m.FlushedSeq = last
			for _, t := range tables {
				t.SeqBase = base
			}
			for _, run := range runs {
				m.Levels = append(m.Levels, described(run))
			}
			for f := range deletes.All() {
				m.Deletes = m.Deletes.With(rangedel.Fragment{Span: f.Span, Seq: base + f.Seq})
			}
		}}, nil)
	}
	installing, err := w.writes.CommitBypass(in.ctx, bypass)
	if installing {
		in.runs = nil
	}
	return in.cause(err)
}

func (in *Ingest) cause(err error) error {
	if err == nil {
		return nil
	}
	return in.w.cause(err)
}

// Close discards whatever was not committed.
func (in *Ingest) Close() {
	in.end()
	_ = in.collect() // it has been cancelled
	if in.sorted != nil {
		_, _ = in.sorted.finish(context.Canceled)
	}
	if in.buffer != nil {
		in.buffer.Unref()
	}
	in.w.tree.Discard(slices.Concat(in.runs...)...)
	in.w.tree.Drop(in.version)
	in.w.tree.Unhold()
}

// CommitLarge commits a batch of raw values that is too large for a memtable.
func (w *Worker) CommitLarge(ctx context.Context, b *batch.Batch, txn *commit.Txn) error {
	in, err := w.Ingest(ctx)
	if err != nil {
		return err
	}
	defer in.Close()
	add := in.Add
	if b.Ascends() {
		add = in.Append
	}
	if !b.HasPuts {
		in.needsRoom = nil
	}
	var buf []byte
	for key, payload := range b.All() {
		if err := add(key, w.tree.Env.Codec.ForMemory(payload, &buf)); err != nil {
			return err
		}
	}
	return in.Commit(txn)
}
