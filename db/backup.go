package db

import (
	"context"
	"io"

	"github.com/sluice/sluice/db/internal/backup"
	"github.com/sluice/sluice/vfs"
)

// BackupInfo counts the tables and log files in a backup, and those that this call copied.
type BackupInfo struct {
	Files       int   `json:"files"`
	CopiedFiles int   `json:"copied_files"`
	Bytes       int64 `json:"bytes"`
	CopiedBytes int64 `json:"copied_bytes"`
}

func backupInfo(i backup.Info) BackupInfo {
	return BackupInfo{Files: i.Files, CopiedFiles: i.CopiedFiles, Bytes: i.Bytes, CopiedBytes: i.CopiedBytes}
}

// Backup makes dir a backup of every earlier write. dir must be absent, empty or an
// earlier backup of this store; otherwise the error matches fs.ErrExist. The earlier
// backup can be restored until the new one is complete, however the call ends.
//
// It costs a flush, and a read and a write for each 256 KiB of the tables that dir lacks,
// all as background I/O on the store's budget. Damage in those tables gives ErrCorrupt.
func (d *DB) Backup(ctx context.Context, dir string) (BackupInfo, error) {
	var info backup.Info
	err := d.withImage(ctx, func(ctx context.Context, image backup.Image) (err error) {
		info, err = image.Backup(ctx, d.tree.Volumes.Home.FS, dir)
		return err
	})
	return backupInfo(info), err
}

// BackupTo writes a whole backup to w, as one stream for RestoreFrom. It costs a flush,
// and a background read for each 256 KiB. The end of ctx cannot interrupt a call of w.Write.
func (d *DB) BackupTo(ctx context.Context, w io.Writer) (BackupInfo, error) {
	var info backup.Info
	err := d.withImage(ctx, func(ctx context.Context, image backup.Image) (err error) {
		info, err = image.Stream(ctx, w)
		return err
	})
	return backupInfo(info), err
}

// Restore makes a store in dir from the backup in backupDir, and verifies every byte.
// dir must be absent or empty, or the error matches fs.ErrExist. It gets the whole store,
// or nothing that Open accepts. With no complete backup there, the error is ErrNoStore.
//
// It costs a read and a write for each 256 KiB, within the options' Budget or Pool.
// Every file goes to dir: further volumes are for Open to add.
func Restore(ctx context.Context, backupDir, dir string, opts Options) error {
	return withFS(ctx, dir, opts, func(ctx context.Context, fs vfs.FS) error { return backup.Restore(ctx, fs, backupDir, dir) })
}

// RestoreFrom is Restore for the stream that BackupTo wrote. One that is cut short gives
// ErrCorrupt. The end of ctx cannot interrupt a call of r.Read.
func RestoreFrom(ctx context.Context, r io.Reader, dir string, opts Options) error {
	return withFS(ctx, dir, opts, func(ctx context.Context, fs vfs.FS) error { return backup.RestoreStream(ctx, fs, r, dir) })
}

// withFS runs use, as background I/O, on the file system that a store in dir would have.
func withFS(ctx context.Context, dir string, opts Options, use func(context.Context, vfs.FS) error) error {
	config, _, err := configure(dir, opts)
	if err != nil {
		return err
	}
	defer config.Release()
	return use(inBackground(ctx), config.Volumes.Home.FS)
}
