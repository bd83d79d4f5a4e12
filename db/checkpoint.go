package db

import (
	"context"

	"github.com/sluice/sluice/db/internal/backup"
	"github.com/sluice/sluice/db/internal/tree"
)

// Checkpoint makes dir, which must be absent or empty, an independent store that holds
// every earlier write. It costs a flush, and a hard link for each table; tables on
// another file system are copied.
func (d *DB) Checkpoint(ctx context.Context, dir string) error {
	return d.withImage(ctx, func(ctx context.Context, image backup.Image) error {
		return image.Checkpoint(ctx, d.tree.Volumes.Home, dir)
	})
}

// withImage runs use, as background I/O, on files that hold every earlier write.
func (d *DB) withImage(ctx context.Context, use func(context.Context, backup.Image) error) error {
	tables, err := d.pinAllWrites(ctx)
	if err != nil {
		return err
	}
	defer d.unpin(tables)
	return use(inBackground(ctx), backup.Capture(d.tree, tables, d.writes == nil))
}

// pinAllWrites is pinTables after a flush.
func (d *DB) pinAllWrites(ctx context.Context) (*tree.Version, error) {
	if err := d.flushAll(ctx); err != nil {
		return nil, err
	}
	return d.pinTables()
}

// flushAll waits until tables hold every earlier write. A read-only store leaves its writes in the log.
func (d *DB) flushAll(ctx context.Context) error {
	if err := d.tree.Hold(); err != nil {
		return err
	}
	defer d.tree.Unhold()
	if d.writes == nil {
		return nil
	}
	return d.writes.Flush(ctx)
}

// pinTables returns the present tables, and keeps them on the disk until unpin.
func (d *DB) pinTables() (*tree.Version, error) {
	if err := d.tree.Hold(); err != nil {
		return nil, err
	}
	tables, err := d.tree.Tables()
	if err != nil {
		d.tree.Unhold()
		return nil, err
	}
	return tables, nil
}

func (d *DB) unpin(tables *tree.Version) {
	d.tree.Drop(tables)
	d.tree.Unhold()
}
