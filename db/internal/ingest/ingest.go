package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/rangedel"
	"github.com/sluice/sluice/ratelimit"
)

// ErrUnsorted means that keys did not ascend.
var ErrUnsorted = errors.New("ingested keys must ascend")

// runsPause is how often an ingest looks whether merges have made room for one more run.
const runsPause = 10 * time.Millisecond

// Ingest writes one commit straight to tables. Its writes take their place in the store's order when it commits.
type Ingest struct {
	sorter
	feed      *feed
	end       func()
	ascending bool
	lastKey   []byte // nil before the first
	huge      hugeBuffers
}

// Begin begins an ingest, which must be closed. It ends early if the store closes.
func (s *Service) Begin(ctx context.Context, ascending bool) (*Ingest, error) {
	if err := cmp.Or(s.writes.Refusal(), ctx.Err()); err != nil {
		return nil, err
	}
	// Close cancels but cannot wait: the user's code between calls may take for ever.
	if err := s.tree.Hold(); err != nil {
		return nil, err
	}
	version, err := s.tree.Tables()
	if err != nil {
		s.tree.Unhold()
		return nil, err
	}
	s.tree.Drop(version)
	in := &Ingest{sorter: sorter{Service: s, version: version, addsValues: true}, ascending: ascending}
	in.ctx, in.end = s.worker.UntilClose(ratelimit.Unhurried(ratelimit.WithClass(ctx, ratelimit.Flush)))
	take := in.addUnsorted
	if ascending {
		take = in.addSorted
	}
	in.feed = newFeed(s.tree.Env.Codec, s.tree.Env.Arena.Limit(), take)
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
	if len(header)+len(body) > in.feed.hugeBytes && header.Kind() == keys.Raw {
		return in.worker.Cause(in.addHuge(key, header, body))
	}
	return in.worker.Cause(in.feed.add(key, header, body))
}

// Commit applies everything, durably and at once, if txn is nil or its reads still hold.
func (in *Ingest) Commit(txn *commit.Txn) error { return in.worker.Cause(in.commit(txn)) }

func (in *Ingest) commit(txn *commit.Txn) error {
	if err := in.feed.flush(); err != nil {
		return err
	}
	if err := in.finish(); err != nil || in.count == 0 {
		return err
	}
	if err := in.awaitTurn(); err != nil {
		return err
	}
	defer in.committing.Unlock()
	edit := tree.Ingest{Runs: in.runs, Deletes: in.deletes, Count: in.count}
	taken, err := in.writes.CommitTables(in.ctx, edit, txn)
	if taken {
		in.worker.FlushBytes.Add(build.SumBytes(slices.Concat(in.runs...)))
		in.forgetRuns()
		in.worker.Edited()
	}
	return err
}

// awaitTurn returns, holding the lock committing, once the tree has room for the runs.
// It merges them sooner than wait, since that takes a time in proportion to the ingest's own size.
func (in *Ingest) awaitTurn() error {
	if err := in.worker.AwaitJoined(in.ctx); err != nil {
		return err
	}
	for {
		if err := in.committing.LockContext(in.ctx); err != nil {
			return err
		}
		in.worker.Review()
		room := min(in.writes.Limits().RoomForRuns(), maxRuns)
		if len(in.runs) <= max(room, 0) {
			return nil
		}
		in.committing.Unlock()
		if err := in.makeRoom(room); err != nil {
			return err
		}
	}
}

func (in *Ingest) makeRoom(room int) error {
	if len(in.runs) > 1 {
		return in.mergeDownTo(max(room, 1))
	}
	if err := in.writes.Err(); err != nil {
		return err
	}
	return alarm.Sleep(in.ctx, runsPause)
}

// Close discards whatever was not committed.
func (in *Ingest) Close() {
	in.end()
	in.feed.wait()
	in.discard()
	in.tree.Unhold()
}
