package volume

import (
	"context"

	"github.com/sluice/sluice/vfs"
)

// Observed returns FS for the small files that Open reads and writes. Through it the
// volume learns whether it has direct I/O, so that Direct is right from the start.
func (v *Volume) Observed() vfs.FS { return observedFS{v.FS, v} }

type observedFS struct {
	vfs.FS
	volume *Volume
}

func (o observedFS) Open(ctx context.Context, path string) (vfs.File, error) {
	return o.volume.note(o.FS.Open(ctx, path))
}

func (o observedFS) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	return o.volume.note(o.FS.Create(ctx, path, mode))
}
