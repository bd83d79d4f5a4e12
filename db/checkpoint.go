package db

import (
	"context"

	"github.com/sluice/sluice/db/internal/backup"
	"github.com/sluice/sluice/ratelimit"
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
	if err := d.tree.Hold(); err != nil {
		return err
	}
	defer d.tree.Unhold()
	if d.writes != nil {
		if err := d.writes.Flush(ctx); err != nil {
			return err
		}
	}
	v, err := d.tree.Tables()
	if err != nil {
		return err
	}
	defer d.tree.Drop(v)
	return use(ratelimit.WithClass(ctx, ratelimit.Compaction), backup.Capture(d.tree, v, d.writes == nil))
}
