package volume

import (
	"context"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/vfs"
)

// pin makes new files belong to the store's owner, who is the owner of its manifest.
func (v *Volume) pin() vfs.Pin {
	return vfs.Pin{Lock: v.Lock, OwnerFile: filepath.Join(v.set.Home.Dir, manifest.Name)}
}

// MakeDir makes the volume's directory, if there is none.
func (v *Volume) MakeDir(ctx context.Context) error {
	return v.FS.MkdirAll(v.pin().Context(ctx), v.Dir)
}

// TakeLock locks the directory, and ties FS to it: once Dir leads elsewhere, calls fail.
func (v *Volume) TakeLock(ctx context.Context, shared bool) (err error) {
	if v.Lock, err = v.FS.Lock(ctx, v.Dir, shared); err != nil {
		return err
	}
	v.FS = vfs.Pinned(v.FS, v.Dir, v.pin())
	return nil
}

// logFile fails a write that no later Open would find. An open file goes on taking
// writes after it, or any directory of the store, has been removed.
type logFile struct {
	vfs.File
	volume *Volume
	name   string
}

func (f logFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	if err := f.File.WriteAt(ctx, p, off); err != nil {
		return err
	}
	for _, v := range f.volume.set.All {
		name := ""
		if v == f.volume {
			name = f.name
		}
		if err := v.Lock.Verify(name); err != nil {
			return err
		}
	}
	return nil
}
