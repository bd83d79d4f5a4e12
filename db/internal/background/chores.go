package background

import (
	"context"
	"slices"

	"github.com/sluice/sluice/db/internal/tree"
)

// runChores does the small jobs that may wait for a volume.
func (w *Worker) runChores(ctx context.Context) {
	codec := w.tree.Env.Codec
	for {
		select {
		case <-w.tree.Discarded():
			w.tree.EmptyTrash(ctx)
			_ = w.tree.Volumes.Refresh(ctx)
			w.Review()
			w.tree.Env.Cache.Tidy()
		case <-w.flushedOne:
			w.holdBallast(ctx)
			w.tree.Env.Cache.Tidy()
		case <-w.checkBallast:
			w.holdBallast(ctx)
		case <-codec.Sampled():
			if err := w.reviewCodec(ctx); err != nil {
				w.writes.Fail(err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (w *Worker) holdBallast(ctx context.Context) {
	bytes := w.writes.Limits().BallastBytes
	if w.tree.Volumes.NeedsBallast(bytes) && w.writes.Err() == nil {
		w.tree.Volumes.HoldBallast(ctx, bytes)
	}
}

// reviewCodec saves and begins to use a new code book, if the samples call for one.
func (w *Worker) reviewCodec(ctx context.Context) error {
	book := w.tree.Env.Codec.Review()
	if book == nil {
		return nil
	}
	if err := w.tree.Apply(ctx, tree.AddBook{Book: book}); err != nil {
		return err
	}
	return w.tree.Env.Codec.AddBook(book)
}

// dropLog removes a log that tables have made needless, and saves what the limiters
// have learned. If it fails, the next Open finds nothing to replay.
func (w *Worker) dropLog(ctx context.Context) {
	old := w.tree.Manifest()
	now := old.Clone()
	w.tree.Volumes.Stamp(now)
	if len(old.Logs) == 0 && slices.Equal(old.Volumes, now.Volumes) && !w.tree.ExpiryUnsaved() {
		return
	}
	once, cancel := context.WithCancel(ctx)
	cancel() // do not wait for a shortage to pass
	if w.tree.Apply(once, tree.SetLog{}) == nil {
		w.tree.Volumes.RemoveLogs(ctx, old)
	}
}
