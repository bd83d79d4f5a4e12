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

func (u unsyncedFS) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	if mode == vfs.SyncEachWrite {
		mode = vfs.SyncLater
	}
	f, err := u.FS.Create(ctx, path, mode)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{f}, nil
}

func (u unsyncedFS) OpenCached(ctx context.Context, path string) (vfs.CachedFile, error) {
	return vfs.OpenCached(ctx, u.FS, path)
}

func (u unsyncedFS) SpareMemory() int64 { return vfs.SpareMemory(u.FS) }

func (unsyncedFS) SyncDir(ctx context.Context, _ string) error { return ctx.Err() }

type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync(ctx context.Context) error { return ctx.Err() }
