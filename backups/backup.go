package backups

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db"
)

// writeBytes gathers a table's blocks, so that each does not cost a call to the driver.
const writeBytes = 256 << 10

// Result describes a new backup, and what had to be uploaded for it.
type Result struct {
	Backup
	CopiedFiles int   `json:"copied_files"`
	CopiedBytes int64 `json:"copied_bytes"`
}

// Backup adds a backup of every earlier write to store. It uploads only the tables that the
// destination lacks, and reads them as background I/O. The backup is listed only once it is
// complete. If the call fails or is killed, the next one uses the tables that arrived.
func (d *Destination) Backup(ctx context.Context, store *db.DB, opts Options) (Result, error) {
	image, err := store.Image(ctx)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = image.Close() }() // nothing was written to it
	return d.Upload(ctx, image, opts)
}

// Upload is Backup for an image that has just been taken, perhaps of another process's store.
func (d *Destination) Upload(ctx context.Context, image db.Image, opts Options) (_ Result, err error) {
	defer redactError(&err)
	now := time.Now().UTC()
	r := record{name: newName(now), time: now, source: opts.Source, catalog: image.Catalog()}
	if r.source == "" {
		r.source = image.Dir()
		if resolved, err := filepath.EvalSymlinks(r.source); err == nil {
			r.source = resolved
		}
	}
	// After a failure the pending record stays, so that a prune leaves the uploads for the next attempt.
	if err := d.put(ctx, pendingFolder+r.name, r.encode()); err != nil {
		return Result{}, err
	}
	inv, err := d.takeInventory(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Backup: r.describe()}
	var missing []db.Piece
	for _, p := range r.catalog.Pieces() {
		if !inv.willKeep(p) {
			missing = append(missing, p)
			result.CopiedFiles++
			result.CopiedBytes += p.Bytes
		}
	}

	moved := &progress{report: opts.Progress, total: result.CopiedBytes}
	var uploads atomic.Int64
	err = forEach(ctx, missing, opts.parallel(), func(ctx context.Context, p db.Piece) error {
		return retry(ctx, func() error {
			key := piecesFolder + copyName(p.Name, idOf(r.name), uploads.Add(1))
			return d.uploadOnce(ctx, image, p, key, moved)
		})
	})
	if err != nil {
		return Result{}, err
	}
	if err := d.commit(ctx, r); err != nil {
		return Result{}, err
	}
	return result, nil
}

func (d *Destination) uploadOnce(ctx context.Context, image db.Image, p db.Piece, key string, moved *progress) error {
	counted := &attempt{progress: moved}
	return counted.end(d.writeOnce(ctx, key, func(w io.Writer) error {
		out := bufio.NewWriterSize(io.MultiWriter(w, counted), writeBytes)
		if err := image.WritePiece(ctx, p.Name, out); err != nil {
			return err
		}
		return out.Flush()
	}))
}

// commit lists the backup, unless a prune has taken it for abandoned and may have deleted its pieces.
func (d *Destination) commit(ctx context.Context, r record) error {
	abandoned := fmt.Errorf("backup %s was deleted, or made no progress for %v and was pruned; run it again", r.name, abandonedAfter)
	stillPending, err := d.exists(ctx, pendingFolder+r.name)
	if err != nil {
		return err
	}
	if !stillPending {
		return abandoned
	}
	if err := d.put(ctx, completeFolder+r.name, r.encode()); err != nil {
		return err
	}
	// A prune that removes the pending record from now on will find the complete one.
	stillPending, err = d.exists(ctx, pendingFolder+r.name)
	if err != nil {
		return err
	}
	if !stillPending {
		_ = d.remove(ctx, completeFolder+r.name) // if it stays, List shows what it lacks
		return abandoned
	}
	_ = d.remove(ctx, pendingFolder+r.name) // if it stays, a prune removes it
	return nil
}
