package engine

import (
	"context"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/vfs/emulate"
)

// emulatedFS puts Pebble on a volume that is emulated in this process. It bills each read
// of a table, and each write once Pebble has the kernel write it back.
//
// Where it departs from a real volume it favours Pebble: the file system's journal is free,
// though Sluice is billed for it, and the real disk beneath is neither synced nor read directly.
type emulatedFS struct {
	vfs.FS
	volume *emulate.FS
}

func (fs emulatedFS) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return &emulatedFile{File: file, volume: fs.volume}, nil
}

func (fs emulatedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.wrap(fs.FS.Create(name, category))
}

func (fs emulatedFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.wrap(fs.FS.ReuseForWrite(oldName, newName, category))
}

func (fs emulatedFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	return fs.wrap(fs.FS.Open(name, opts...))
}

func (fs emulatedFS) OpenDir(name string) (vfs.File, error) { return fs.wrap(fs.FS.OpenDir(name)) }

// An emulatedFile has one writer, which appends.
type emulatedFile struct {
	vfs.File
	volume *emulate.FS

	size, billed int64     // the bytes between them are only in the page cache
	writtenBack  time.Time // when the billed bytes will be on the volume
}

func (f *emulatedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	sleepUntil(f.volume.Admit(wholeSectors(n), false))
	return n, err
}

func (f *emulatedFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	f.size += int64(n)
	return n, err
}

// SyncTo waits for the last write-back and starts the next, as sync_file_range does for Pebble.
func (f *emulatedFile) SyncTo(size int64) (fullSync bool, err error) {
	sleepUntil(f.writtenBack)
	if size > f.billed {
		firstPage := f.billed &^ (sectorBytes - 1)
		f.writtenBack, f.billed = f.volume.Admit(wholeSectors(int(size-firstPage)), true), size
	}
	return false, nil
}

func (f *emulatedFile) SyncData() error {
	_, err := f.SyncTo(f.size)
	sleepUntil(f.writtenBack)
	return err
}

func (f *emulatedFile) Sync() error { return f.SyncData() }

// sleepUntil uses the precise timer that the volume's other users wait on.
func sleepUntil(t time.Time) {
	_ = alarm.Sleep(context.Background(), time.Until(t)) // fails only when its context ends
}
