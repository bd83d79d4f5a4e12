package simulation

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
)

// flipBit damages a copy of the disk, which must then give the right data or ErrCorrupt,
// before and after a merge has rewritten it. Check and Repair must own up to the damage.
func (w *world) flipBit() {
	ctx, opts := context.Background(), w.options
	damaged, dirs := w.mem.Clone(), []string{storeDir}
	for _, v := range append(opts.DataVolumes, opts.LogVolume) {
		if v.Dir != "" {
			dirs = append(dirs, v.Dir)
		}
	}
	dir := dirs[w.rand.IntN(len(dirs))]
	files, _ := damaged.List(ctx, dir)
	if !w.created || w.failure() != nil || len(files) == 0 {
		return
	}
	file := files[w.rand.IntN(len(files))]
	if file.Bytes == 0 {
		return
	}
	name, offset := path.Join(dir, file.Name), w.rand.Int64N(file.Bytes)
	if w.rand.IntN(2) == 0 { // most of a log's sector is padding
		offset -= offset % vfs.SectorBytes / 128 * 128
	}
	for _, op := range w.lastFrames {
		if op.Path == name && op.Offset <= offset && offset < op.Offset+int64(op.Bytes) {
			return // it would look like a torn write
		}
	}
	w.count(bitFlip)
	err := damaged.FlipBit(name, offset, w.rand.IntN(8))
	if opts.FS, opts.ReadOnly = damaged.Clone(), w.rand.IntN(2) == 0; err == nil {
		err = w.surveyCopy(ctx, opts)
	}
	if _, broken := errors.AsType[violation](err); !broken && (err == nil || errors.Is(err, db.ErrCorrupt)) {
		err = w.inspect(damaged, name, err != nil)
	}
	if err != nil {
		w.fail("with a bit flipped in %s at %d: %v", name, offset, err)
	}
}

func (w *world) surveyCopy(ctx context.Context, opts db.Options) error {
	store, err := db.Open(ctx, storeDir, opts)
	if err != nil {
		return err
	}
	if !opts.ReadOnly {
		err = store.Compact(ctx, nil, nil)
	}
	_, surveyErr := w.survey(ctx, store)
	if err := store.Close(); err != nil && !errors.Is(err, db.ErrCorrupt) {
		return fmt.Errorf("closing: %w", err)
	}
	if surveyErr != nil {
		return surveyErr
	}
	return err
}
