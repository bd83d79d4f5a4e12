package commit

import (
	"context"
	"errors"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/wal"
)

// errNoLogRoom is not vfs.ErrNoSpace, for which the ballast would be spent.
var errNoLogRoom = errors.New("the log's volume has no room to spare")

// logFiles is wal.Files for a pipeline.
type logFiles struct{ *Pipeline }

func (f logFiles) FileBytes() int64 { return f.Limits().Log.FileBytes }

func (f logFiles) Create(ctx context.Context, bytes int64) (uint64, vfs.File, error) {
	volumes := f.tree.Volumes
	if !f.Limits().Log.FileFits(bytes, volumes.Log.FreeBytes()) {
		return 0, nil, errNoLogRoom
	}
	num := volumes.NewFileNum()
	file, err := volumes.Log.Create(ctx, num, volume.LogExt, vfs.SyncEachWrite)
	if err == nil {
		volumes.Log.Took(bytes)
	}
	return num, file, err
}

func (f logFiles) Record(ctx context.Context, files []wal.File) error {
	log := f.tree.Volumes.Log
	if err := log.FS.SyncDir(ctx, log.Dir); err != nil {
		return err
	}
	f.logAwaitsManifest.Store(true)
	defer f.logAwaitsManifest.Store(false)
	return f.tree.Apply(ctx, tree.SetLog{Files: files})
}

func (f logFiles) Discard(num uint64) {
	log := f.tree.Volumes.Log
	_ = log.FS.Remove(context.Background(), log.Path(num, volume.LogExt)) // or else at the next Open
}
