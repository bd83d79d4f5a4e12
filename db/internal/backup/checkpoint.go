package backup

import (
	"context"
	"io"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/volume"
)

// Checkpoint makes dir, which must be absent or empty, a store of its own. Tables
// are hard links where the file system allows, and copies elsewhere.
func (im Image) Checkpoint(ctx context.Context, home *volume.Volume, dir string) error {
	if err := im.VerifyLog(ctx); err != nil {
		return err
	}
	return BuildStore(ctx, home.FS, dir, func() (*manifest.Manifest, error) {
		for _, f := range filesOf(im.manifest) {
			to := filepath.Join(dir, f.name)
			atHome := f.table != nil && im.version.ByNum[f.table.Num].Volume == manifest.HomeVolume
			if atHome {
				if err := home.FS.Link(ctx, filepath.Join(home.Dir, f.name), to); err == nil {
					continue
				}
			}
			if err := WriteFile(ctx, home.FS, to, f.bytes, func(w io.Writer) error { return im.copy(ctx, f, w) }); err != nil {
				return nil, err
			}
		}
		return im.manifest, nil
	})
}
