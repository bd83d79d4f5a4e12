package background

import (
	"context"
	"slices"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
)

const ballastShare, minBallastBytes, maxBallastBytes = 32, 2 * lastBytes, 8 << 20

// runChores does the small jobs that may wait for a volume.
func (w *Worker) runChores(ctx context.Context) {
	codec := w.tree.Env.Codec
	for {
		select {
		case <-w.tree.Discarded():
			w.tree.EmptyTrash(ctx)
			_ = w.tree.Volumes.Refresh(ctx)
			w.tune()
			w.tree.Env.Cache.Tidy()
		case <-w.flushedOne:
			if w.writes.Err() == nil {
				w.tree.Volumes.HoldBallast(ctx, min(max(w.tree.Env.Arena.Limit()/ballastShare, minBallastBytes), maxBallastBytes))
			}
			w.tree.Env.Cache.Tidy()
		case <-codec.Sampled():
			if book := codec.Review(); book != nil {
				err := w.tree.Apply(ctx, tree.Edit{Change: func(m *manifest.Manifest) { m.Books = append(m.Books, book) }})
				if err == nil {
					err = codec.AddBook(book)
				}
				if err != nil {
					w.writes.Fail(err)
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// dropLog removes a log that tables have made needless, and saves what the limiters
// have learned. If it fails, the next Open finds nothing to replay.
func (w *Worker) dropLog(ctx context.Context) {
	old := w.tree.Manifest()
	now := old.Clone()
	if w.tree.Volumes.Stamp(now); len(old.Logs) == 0 && slices.Equal(old.Volumes, now.Volumes) && !w.tree.ExpiryUnsaved() {
		return
	}
	once, cancel := context.WithCancel(ctx)
	cancel() // do not wait for a shortage to pass
	if w.tree.Apply(once, tree.Edit{Change: func(m *manifest.Manifest) { m.Logs = nil }}) == nil {
		w.tree.Volumes.RemoveLogs(ctx, old)
	}
}
