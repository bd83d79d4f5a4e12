package backup

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/wal"
)

// Image is a store at one moment, as files that do not change.
type Image struct {
	manifest *manifest.Manifest // as if every file were on the home volume
	version  *tree.Version
	log      *volume.Volume
	lastSeq  keys.Seq // the last write in the log, if the manifest names one
}

// Capture describes v, which the caller holds. withLog is for a read-only store, whose
// log may hold writes that no table does; a writable one is flushed instead.
func Capture(t *tree.Tree, v *tree.Version, withLog bool) Image {
	m := v.Manifest.Clone()
	image := Image{manifest: m, version: v, log: t.Volumes.ByID(m.LogVolume), lastSeq: t.Visible()}
	for _, level := range m.Levels {
		for i, table := range level {
			moved := *table
			moved.Volume = manifest.HomeVolume
			level[i] = &moved
		}
	}
	m.Expired = t.Clock.Seen()
	if !withLog {
		m.Logs = nil
	}
	m.Volumes, m.LogVolume = nil, manifest.HomeVolume
	return image
}

// file is a table or a log file that a manifest names.
type file struct {
	name  string
	bytes int64
	table *manifest.Table // nil for a log file
}

// pieceBytes is the size of f in a backup.
func (f file) pieceBytes() int64 { return f.bytes + wire.ChecksumBytes }

func filesOf(m *manifest.Manifest) (files []file) {
	for _, t := range m.Tables() {
		files = append(files, file{volume.Name{StoreID: m.StoreID, Num: t.Num, Ext: volume.TableExt}.String(), t.Bytes, t})
	}
	for _, f := range m.Logs {
		files = append(files, file{volume.Name{StoreID: m.StoreID, Num: f.Num, Ext: volume.LogExt}.String(), f.Bytes, nil})
	}
	return files
}

// copy writes f to w. It verifies a table as it goes; for the log, see VerifyLog.
func (im Image) copy(ctx context.Context, f file, w io.Writer) error {
	if f.table != nil {
		return sstable.Copy(ctx, im.version.ByNum[f.table.Num].File, f.table.FileMeta(), w)
	}
	return readFile(ctx, im.log.FS, filepath.Join(im.log.Dir, f.name), func(r io.Reader) error {
		_, err := io.CopyN(w, r, f.bytes)
		return err
	})
}

// VerifyLog makes sure that the log still holds every write that Open found in it.
func (im Image) VerifyLog(ctx context.Context) error {
	if len(im.manifest.Logs) == 0 {
		return nil
	}
	r := wal.Replay{
		FS: im.log.FS, Path: func(num uint64) string { return im.log.Path(num, volume.LogExt) },
		StoreID: im.manifest.StoreID, Last: im.manifest.FlushedSeq,
		Apply: func(keys.Seq, *batch.Batch) error { return nil },
	}
	if err := r.Run(ctx, im.manifest.Logs); err != nil {
		return err
	}
	if r.Last != im.lastSeq {
		return &wire.Damage{File: im.log.Dir, Detail: fmt.Sprintf("the log ends at write %d, not %d", r.Last, im.lastSeq)}
	}
	return nil
}
