package ingest

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/sluice/sluice/db/internal/background"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/commit"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/counter"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

// Service is what the ingests of one store share. It is safe for concurrent use.
type Service struct {
	tree   *tree.Tree
	writes *commit.Pipeline
	worker *background.Worker

	committing alarm.Lock
	overwrites build.Overwrites
	// batches bounds the large batches in flight, whose garbage counts only once they commit.
	batches    *semaphore.Weighted
	batchBytes int64 // its size
}

// NewService returns the service for a store.
func NewService(t *tree.Tree, writes *commit.Pipeline, worker *background.Worker) *Service {
	bytes := memplan.LargeBatches.Of(t.Env.Arena.Limit())
	return &Service{
		tree: t, writes: writes, worker: worker,
		committing: alarm.NewLock(), batches: semaphore.NewWeighted(bytes), batchBytes: bytes,
	}
}

// CommitLarge commits a batch of raw values that is too large for a memtable.
func (s *Service) CommitLarge(ctx context.Context, b *batch.Batch, txn *commit.Txn) error {
	// Any two may be in flight, so that a huge one does not hold up the rest.
	size := int64(len(b.Data))
	weight := min(size, s.batchBytes/2)
	if err := s.batches.Acquire(ctx, weight); err != nil {
		return err
	}
	defer s.batches.Release(weight)

	in, err := s.Begin(ctx, b.Ascends())
	if err != nil {
		return err
	}
	defer in.Close()
	if !b.HasPuts {
		in.addsValues = false
		if err := s.writes.AwaitRoom(ctx, pressure.Write{Kind: pressure.Deletes, Bytes: size}); err != nil {
			return err
		}
	}
	var began *tree.Snapshot
	if in.hasAdds = b.Adds > 0; in.hasAdds {
		// Tables cannot be given a time when they commit, so the Adds take this one. The snapshot keeps what has not expired by it.
		if began, err = s.tree.Snapshot(); err != nil {
			return err
		}
		defer s.tree.ReleaseSnapshot(began)
	}
	var stamped []byte
	for key, payload := range b.All() {
		if payload.Kind() == keys.Add {
			stamped = counter.Stamp(stamped[:0], payload, began.Horizon)
			payload = stamped
		}
		if err := in.Add(key, payload, nil); err != nil {
			return err
		}
	}
	return in.Commit(txn)
}
