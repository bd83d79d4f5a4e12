package admin

import (
	"bufio"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/db"
)

// heldImage is an image that a client is copying.
type heldImage struct {
	db.Image
	// Guarded by handler.mu.
	readers  int
	lastRead time.Time
}

// holdImage keeps an image for as long as the client stays connected and asks for pieces.
func (h *handler) holdImage(ctx context.Context, _ request, a *answer) error {
	image, err := h.store.Image(ctx)
	if err != nil {
		return err
	}
	held := &heldImage{Image: image, lastRead: time.Now()}
	id := rand.Uint64() // not a count, which would start again with the program
	h.mu.Lock()
	h.images[id] = held
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		delete(h.images, id)
		h.mu.Unlock()
		_ = image.Close() // it cannot fail
	}()

	if err := a.setResult(openedImage{id, image.Dir()}, nil); err != nil {
		return err
	}
	if _, err := a.Write(image.Catalog().Bytes()); err != nil {
		return err
	}
	for idle := time.Duration(0); idle < h.patience.backup; idle = h.idleTime(held) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(h.patience.backup - idle):
		}
	}
	return errImageGone
}

var errImageGone = errors.New("the program that has the store open gave up on this backup, which was making no progress; run it again to resume")

func (h *handler) idleTime(held *heldImage) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held.readers > 0 {
		return 0
	}
	return time.Since(held.lastRead)
}

func (h *handler) piece(ctx context.Context, req request, a *answer) error {
	h.mu.Lock()
	held := h.images[req.Image]
	if held == nil {
		h.mu.Unlock()
		return errImageGone
	}
	held.readers++
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		held.readers--
		held.lastRead = time.Now()
	}()

	a.patience = h.patience.backup
	out := bufio.NewWriterSize(a, frameBytes)
	if err := held.WritePiece(ctx, req.Piece, out); err != nil {
		return err
	}
	return out.Flush()
}
