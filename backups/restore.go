package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sluice/sluice/db"
)

// Restore makes a store in dir from the named backup, and verifies every byte. The errors and
// the use of store are as for db.Restore. If it is killed, or fails for any cause but damage or a
// full disk, it leaves its tables in dir, where Open refuses them. Run it again to resume.
func (d *Destination) Restore(ctx context.Context, name, dir string, store db.Options, opts Options) (err error) {
	defer redactError(&err)
	r, err := d.openBackup(ctx, name, opts)
	if err != nil {
		return err
	}
	pieces := map[string]db.Piece{}
	for _, p := range r.catalog.Pieces() {
		pieces[p.Name] = p
	}
	return r.catalog.Restore(ctx, dir, store, opts.parallel(), func(piece string, use func(io.Reader) error) error {
		return r.fetch(ctx, pieces[piece], use)
	})
}

// Verify reads every piece of the named backup, and writes no store. If any is damaged the error
// matches db.ErrCorrupt and names them all. As Restore does, it marks a damaged piece, so that the
// next backup uploads it again if the store still has it. That mends earlier backups too.
func (d *Destination) Verify(ctx context.Context, name string, opts Options) (err error) {
	defer redactError(&err)
	r, err := d.openBackup(ctx, name, opts)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var found []error
	err = forEach(ctx, r.catalog.Pieces(), opts.parallel(), func(ctx context.Context, p db.Piece) error {
		err := r.fetch(ctx, p, func(from io.Reader) error { return r.catalog.VerifyPiece(p.Name, from) })
		if !errors.Is(err, db.ErrCorrupt) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		found = append(found, err)
		return nil
	})
	return errors.Join(append(found, err)...)
}

// backupReader reads the pieces of one backup.
type backupReader struct {
	record
	from      *Destination
	inventory inventory
	moved     *progress
}

func (d *Destination) openBackup(ctx context.Context, name string, opts Options) (*backupReader, error) {
	if !namePattern.MatchString(name) {
		return nil, d.noBackupNamed(name)
	}
	r, err := d.readRecord(ctx, completeFolder, name)
	if isNotFound(err) {
		return nil, d.noBackupNamed(name)
	} else if err != nil {
		return nil, err
	}
	inv, err := d.takeInventory(ctx)
	if err != nil {
		return nil, err
	}
	return &backupReader{r, d, inv, &progress{report: opts.Progress, total: r.describe().Bytes}}, nil
}

func (d *Destination) noBackupNamed(name string) error {
	return fmt.Errorf("%w: %s holds no backup named %q", db.ErrNoStore, d.name, name)
}

// fetch gives use one copy of p after another, until one is sound.
func (r *backupReader) fetch(ctx context.Context, p db.Piece, use func(io.Reader) error) error {
	trouble := " is missing"
	for _, c := range r.inventory.bestFirst(p) {
		err := r.from.read(ctx, piecesFolder+c.name, func(from io.Reader) error {
			counted := &attempt{progress: r.moved}
			return counted.end(use(io.TeeReader(from, counted)))
		})
		// Marks only save later work, and credentials that may not write must still restore.
		switch {
		case err == nil:
			if c.damaged {
				_ = r.from.remove(ctx, damagedFolder+c.name)
			}
			return nil
		case errors.Is(err, db.ErrCorrupt):
			trouble = " fails its checksum"
			_ = r.from.put(ctx, damagedFolder+c.name, nil)
		case !isNotFound(err):
			return err
		}
	}
	// A prune deletes a backup's record before its pieces.
	if listed, err := r.from.exists(ctx, completeFolder+r.name); err == nil && !listed {
		return r.from.noBackupNamed(r.name)
	}
	return damage{r.name, p.Name + trouble}
}
