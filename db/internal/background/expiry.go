package background

import (
	"context"
	"time"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/alarm"
)

// expirySavePause makes an expiry durable within about a second, as a NoSync write is.
const expirySavePause = 700 * time.Millisecond

// runExpirySaves saves the manifest when readers have found values expired, so that
// they stay so after a crash, even if the machine comes back with an earlier time.
func (w *Worker) runExpirySaves(ctx context.Context) {
	for {
		select {
		case <-w.tree.Clock.Changed():
		case <-ctx.Done():
			return
		}
		if !w.tree.ExpiryUnsaved() {
			continue
		}
		if err := w.tree.Apply(ctx, tree.Stamp{}); err != nil {
			w.writes.Fail(err)
			return
		}
		if alarm.Sleep(ctx, expirySavePause) != nil {
			return
		}
	}
}
