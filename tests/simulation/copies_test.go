package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/memfs"
)

// backups is what a client's backup directory, which outlasts lives, may hold of its keys.
type backups struct {
	possible []state
	complete bool
}

func (w *world) sideOptions(disk *memfs.FS) db.Options {
	return db.Options{FS: disk, Pool: w.sidePool, Logger: w.options.Logger}
}

// afterCut is the disk as a power cut would leave it now.
func (c *client) afterCut() *memfs.FS { return c.disk.Clone().AfterPowerCut(c.rand.Uint64()) }

func (c *client) newCopyDir() string { return fmt.Sprint(copiesDir, "/", c.tick()) }

func (c *client) checkpoint(ctx context.Context) error {
	dir := c.newCopyDir()
	if err := c.store.Checkpoint(ctx, dir); err != nil {
		return err
	}
	return c.checkCopy(c.afterCut(), dir, c.possible)
}

func (c *client) streamAndRestore(ctx context.Context) error {
	var stream bytes.Buffer
	if _, err := c.store.BackupTo(ctx, &stream); err != nil {
		return err
	}
	dir := c.newCopyDir()
	if err := db.RestoreFrom(ctx, &stream, dir, c.sideOptions(c.disk.FS)); err != nil {
		return err
	}
	return c.checkCopy(c.afterCut(), dir, c.possible)
}

// backup checks that one that fails, however it does, leaves the earlier backup or the new one.
func (c *client) backup(ctx context.Context) error {
	dir := fmt.Sprint(backupsDir, "/", c.owner)
	if err := c.checkBackup(dir); err != nil {
		return err
	}
	_, err := c.store.Backup(ctx, dir)
	if err == nil {
		c.backups = backups{c.possible, true}
	} else {
		c.backups.possible = slices.Concat(c.backups.possible, c.possible)
	}
	c.history.add("client %d backed up: %v", c.owner, err)
	return errors.Join(err, c.checkBackup(dir))
}

func (c *client) checkBackup(dir string) error {
	disk, restored := c.afterCut(), c.newCopyDir()
	disk.SetCapacity(0)
	err := db.Restore(context.Background(), dir, restored, c.sideOptions(disk))
	switch {
	case err == nil:
		return c.checkCopy(disk, restored, c.backups.possible)
	case errors.Is(err, db.ErrNoStore) && !c.backups.complete:
		return nil
	}
	return violation(fmt.Sprint("restoring: ", err))
}

func (c *client) checkCopy(disk *memfs.FS, dir string, possible []state) error {
	opts := c.sideOptions(disk)
	opts.ReadOnly = true
	store, err := db.Open(context.Background(), dir, opts)
	if err == nil {
		var s *sight
		if s, err = c.readAll(context.Background(), store); err == nil {
			err = s.check(possible)
		}
		err = errors.Join(err, store.Close())
	}
	if err != nil {
		return violation(fmt.Sprint("in the copy: ", err))
	}
	return nil
}

// restoreImage restores a backup whose pieces come straight from the store.
func (c *client) restoreImage(ctx context.Context) error {
	image, err := c.store.Image(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = image.Close() }() // it cannot fail
	dir := c.newCopyDir()
	disk := memfs.New()
	err = image.Catalog().Restore(ctx, dir, c.sideOptions(disk), 2, func(piece string, use func(io.Reader) error) error {
		var data bytes.Buffer
		if err := image.WritePiece(ctx, piece, &data); err != nil {
			return err
		}
		return use(&data)
	})
	if err != nil {
		return err
	}
	return c.checkCopy(disk.AfterPowerCut(c.rand.Uint64()), dir, c.possible)
}

// checkLive requires that nothing which the store does meanwhile looks like damage.
func (c *client) checkLive(ctx context.Context) error {
	report, err := c.store.Check(ctx)
	if len(report.Problems) > 0 {
		return violation(fmt.Sprint("a live Check found: ", report.Problems))
	}
	return err
}
