package emulate

import (
	"context"

	"github.com/sluice/sluice/vfs"
)

// Unsynced returns fs with every sync left out, so nothing on it is safe from a
// power cut. It is for throwaway data beneath an FS, where the real disk's
// syncs would otherwise outlast the modelled ones and distort a measurement.
func Unsynced(fs vfs.FS) vfs.FS { return unsyncedFS{fs} }

type unsyncedFS struct{ vfs.FS }

func (u unsyncedFS) Create(ctx context.Context, path string, _ vfs.WriteMode) (vfs.File, error) {
	f, err := u.FS.Create(ctx, path, vfs.SyncLater)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}

func (unsyncedFS) SyncDir(ctx context.Context, _ string) error { return ctx.Err() }

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync(ctx context.Context) error { return ctx.Err() }
