package volume

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs"
)

// Tables that the manifest does not name look the same whether a crash cut their flush
// short or an older manifest was put back. The progress file tells the two apart. It is
// empty, and is renamed after a manifest is durable, so a crash can only leave it behind
// the manifest. A manifest that is behind it has been put back.
const progressFormat = "PROGRESS-%d-%016x" // progress, store id

// Progress rises with every save that a store must not lose: one that takes in writes, or a code book.
func Progress(m *manifest.Manifest) uint64 { return m.FlushedSeq + uint64(len(m.Books)) }

// progressFile is the state of a volume's. Saves take turns, so it needs no lock.
type progressFile struct {
	name   string   // empty if the volume has none
	newest keys.Seq // the last write in the volume's tables when it was named
}

// parseProgress reports whether name is a progress file's, of any store.
func parseProgress(name string) (progress, storeID uint64, ok bool) {
	_, err := fmt.Sscanf(name, progressFormat, &progress, &storeID)
	return progress, storeID, err == nil && name == fmt.Sprintf(progressFormat, progress, storeID)
}

// ProgressIn returns the progress that the name of one of the store's progress files records.
func (v *Volume) ProgressIn(name string) (uint64, bool) {
	progress, storeID, ok := parseProgress(name)
	return progress, ok && storeID == v.StoreID
}

// AdoptProgress names the progress file that Open found beside m, if any.
func (v *Volume) AdoptProgress(name string, m *manifest.Manifest) {
	v.progress = progressFile{name, v.newestIn(m)}
}

func (v *Volume) newestIn(m *manifest.Manifest) (newest keys.Seq) {
	for _, level := range m.Levels {
		for _, t := range level {
			if t.Volume == v.ID {
				newest = max(newest, t.Newest())
			}
		}
	}
	return newest
}

// Save replaces the manifest, atomically and durably. One call at a time may run, and it must not be abandoned.
func (s *Set) Save(ctx context.Context, m *manifest.Manifest) error {
	if err := m.Update(ctx, s.Home.FS, s.Home.Dir); err != nil {
		return err
	}
	for _, v := range s.All {
		newest := v.newestIn(m)
		// Another volume is left in peace unless it has just been given newer writes.
		if v != s.Home && newest <= v.progress.newest {
			continue
		}
		// The manifest is saved whatever happens here, and the next save tries again.
		if v.RecordProgress(ctx, m) == nil {
			v.progress.newest = newest
		}
	}
	return nil
}

// RecordProgress brings the progress file up to m, which must be durable.
func (v *Volume) RecordProgress(ctx context.Context, m *manifest.Manifest) error {
	name := fmt.Sprintf(progressFormat, Progress(m), v.StoreID)
	if name == v.progress.name {
		return nil
	}
	path := filepath.Join(v.Dir, name)
	err := fs.ErrNotExist
	if v.progress.name != "" {
		err = v.FS.Rename(ctx, filepath.Join(v.Dir, v.progress.name), path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = createEmpty(ctx, v.FS, path)
	}
	if err != nil {
		return err
	}
	v.progress.name = name
	return v.FS.SyncDir(ctx, v.Dir)
}

func createEmpty(ctx context.Context, fsys vfs.FS, path string) error {
	f, err := fsys.Create(ctx, path, vfs.SyncLater)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}
