package db_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func (s *specimen) backup() db.BackupInfo {
	s.Helper()
	info, err := s.db.Backup(s.ctx, "/backup")
	s.ok(err)
	return info
}

// restoresBothWays backs d up to a directory and to a stream, and restores each.
func (s *specimen) restoresBothWays(d *db.DB, disk *memfs.FS) {
	var stream bytes.Buffer
	streamed, err := d.BackupTo(s.ctx, &stream)
	s.ok(err)
	if streamed.Files == 0 != (len(s.want) == 0) || int64(stream.Len()) < streamed.CopiedBytes {
		s.Errorf("%+v does not describe a stream of %d bytes", streamed, stream.Len())
	}
	_, err = d.Backup(s.ctx, "/backup")
	s.ok(err)
	disk = disk.Clone().AfterPowerCut(1)
	s.ok(db.RestoreFrom(s.ctx, &stream, "/a", s.on(disk)))
	s.ok(db.Restore(s.ctx, "/backup", "/b", s.on(disk)))
	disk = disk.AfterPowerCut(2)
	s.holds(disk, "/a", s.want)
	s.holds(disk, "/b", s.want)
}

func TestBackupRoundTrip(t *testing.T) {
	for name, opts := range map[string]db.Options{
		"zstd": {}, "lz4": {Compression: db.LZ4}, "none": {Compression: db.NoCompression},
		"volumes": {DataVolumes: []db.Volume{{Dir: "/data"}}, LogVolume: db.Volume{Dir: "/log"}},
	} {
		t.Run(name, func(t *testing.T) {
			withSpecimen(t, opts, func(s *specimen) {
				s.restoresBothWays(s.db, s.disk)
				s.put(0, 700, 600)
				s.put(2000, 1, 300<<10)
				s.restoresBothWays(s.db, s.disk)

				s.deleteRange(100, 200)
				s.delete(7)
				s.put(150, 10, 20)
				disk := s.crashed() // those writes are only in its log
				d, err := s.readOnly(disk, "/store")
				s.ok(err)
				s.restoresBothWays(d, disk)
				s.ok(d.Close())
				s.restoresBothWays(s.db, s.disk)
			})
		})
	}
}

func TestBackupCopiesOnlyWhatIsNew(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		var written atomic.Int64
		s.disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
			if op.Kind == memfs.OpWrite && strings.HasPrefix(op.Path, "/backup") {
				written.Add(int64(op.Bytes))
			}
			return memfs.Fault{}
		})
		s.put(0, 4000, 500)
		s.compact()
		before := s.db.Stats().Volumes[0].IO
		first := s.backup()
		if n := written.Swap(0); first.CopiedBytes != first.Bytes || n < first.Bytes {
			s.Fatalf("first backup: %+v, wrote %d", first, n)
		}
		after := s.db.Stats().Volumes[0].IO
		if read := after.Compaction.ReadBytes - before.Compaction.ReadBytes; read < first.Bytes || read > first.Bytes*11/10 || after.Foreground.ReadBytes != before.Foreground.ReadBytes {
			s.Errorf("read %d bytes in the background, to copy %d", read, first.Bytes)
		}
		if again := s.backup(); again.CopiedFiles != 0 || written.Swap(0) > 16<<10 {
			s.Errorf("backup of no change: %+v", again)
		}
		s.put(9000, 10, 500)
		if next := s.backup(); next.CopiedFiles == 0 || written.Swap(0) > first.Bytes/4 {
			s.Errorf("backup of a small change: %+v", next)
		}

		s.deleteRange(0, 3900)
		s.compact()
		last := s.backup()
		pieces := s.files(s.disk, "/backup", ".sst")
		if len(pieces) != last.Files || last.Bytes > first.Bytes/4 {
			s.Errorf("%+v left %v", last, pieces)
		}
		s.ok(s.disk.Remove(s.ctx, slices.Sorted(maps.Keys(pieces))[0]))
		s.refused(db.Restore(s.ctx, "/backup", "/new", s.on(s.disk)), db.ErrCorrupt)
		if healed := s.backup(); healed.CopiedFiles != 1 {
			s.Errorf("backup after a piece was lost: %+v", healed)
		}
		s.restoresBothWays(s.db, s.disk)
	})
}

// A checkpoint and its original go on to give the same numbers to different tables.
func TestBackupTellsTablesOfOneNumberApart(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.ok(s.db.Checkpoint(s.ctx, "/one"))
		s.ok(s.db.Checkpoint(s.ctx, "/two"))
		for _, dir := range []string{"/one", "/two"} {
			d, err := db.Open(s.ctx, dir, s.on(s.disk))
			s.ok(err)
			s.ok(d.Put(s.ctx, []byte("dir"), []byte(dir)))
			s.want["dir"] = dir
			s.restoresBothWays(d, s.disk)
			s.ok(d.Close())
		}
	})
}

func TestBackupWhileWriting(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 2000, 300)
		want, churned := maps.Clone(s.want), false
		var stream bytes.Buffer
		_, err := s.db.BackupTo(s.ctx, writerThatCalls{&stream, func() {
			if !churned {
				churned = true
				s.put(0, 2000, 10)
				s.compact()
			}
		}})
		s.ok(err)
		s.ok(db.RestoreFrom(s.ctx, &stream, "/new", s.on(s.disk)))
		s.holds(s.disk, "/new", want)
	})
}

type writerThatCalls struct {
	io.Writer
	before func()
}

func (w writerThatCalls) Write(p []byte) (int, error) {
	w.before()
	return w.Writer.Write(p)
}

func TestBackupInterrupted(t *testing.T) {
	for name, earlier := range map[string]bool{"first": false, "later": true} {
		t.Run(name, func(t *testing.T) {
			withSpecimen(t, db.Options{}, func(s *specimen) {
				s.put(0, 20, 50)
				if earlier {
					s.backup()
				}
				old := maps.Clone(s.want)
				s.put(10, 20, 50)
				s.compact()
				s.delete(3)
				backup := func(ctx context.Context, disk *memfs.FS, arm func()) error {
					d, err := s.readOnly(disk, "/store")
					s.ok(err)
					defer func() { _ = d.Close() }()
					arm()
					_, err = d.Backup(ctx, "/backup")
					return err
				}
				s.atEachIO(s.crashed(), backup, func(disk *memfs.FS, failure error) {
					switch err := db.Restore(s.ctx, "/backup", "/a", s.on(disk)); {
					case failure == nil:
						s.holds(disk, "/a", s.want)
					case earlier || !errors.Is(err, db.ErrNoStore):
						s.holds(disk, "/a", s.want, old)
					}
					s.ok(backup(s.ctx, disk, func() {}))
					s.ok(db.Restore(s.ctx, "/backup", "/b", s.on(disk)))
					s.holds(disk, "/b", s.want)
					if left := s.files(disk, "/backup", ".tmp"); len(left) > 0 {
						s.Fatal("left behind:", left)
					}
				})
			})
		})
	}
}

func TestRestoreAndRepairInterrupted(t *testing.T) {
	for name, from := range map[string]struct {
		dir   string
		build func(ctx context.Context, from, to string, opts db.Options) error
	}{
		"restore": {"/backup", db.Restore},
		"repair": {"/store", func(ctx context.Context, from, to string, opts db.Options) error {
			_, err := db.Repair(ctx, from, to, opts)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withSpecimen(t, db.Options{}, func(s *specimen) {
				s.put(0, 20, 50)
				s.backup()
				s.put(10, 20, 50)
				s.backup()
				s.atEachIO(s.crashed(), func(ctx context.Context, disk *memfs.FS, arm func()) error {
					arm()
					return from.build(ctx, from.dir, "/new", s.on(disk))
				}, func(disk *memfs.FS, failure error) {
					if _, err := s.read(disk, "/new"); failure != nil && err != nil {
						s.ok(from.build(s.ctx, from.dir, "/new", s.on(disk)))
					}
					s.holds(disk, "/new", s.want)
				})
			})
		})
	}
}

func TestRestoreReturnsFromAHungVolume(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 20, 50)
		s.backup()
		disk, hang := s.crashed(), make(chan struct{})
		var hung atomic.Bool
		disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
			if hung.CompareAndSwap(false, op.Kind == memfs.OpWrite); hung.Load() {
				return memfs.Fault{Hang: hang}
			}
			return memfs.Fault{}
		})
		ctx, cancel := context.WithTimeout(s.ctx, time.Second)
		defer cancel()
		s.refused(db.Restore(ctx, "/backup", "/new", s.on(disk)), context.DeadlineExceeded)
	})
}

func TestBackupAndRestoreRefuseOtherContents(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 20, 50)
		s.ok(s.disk.MkdirAll(s.ctx, "/backup/lost+found"))
		s.backup()
		s.ok(s.disk.MkdirAll(s.ctx, "/home"))
		s.ok(vfs.WriteFile(s.ctx, s.disk, "/home/notes.txt", []byte("mine")))
		opts := s.on(s.disk)
		opts.Create = true
		other, err := db.Open(s.ctx, "/other", opts)
		s.ok(err)
		for _, dir := range []string{"/backup", "/home", "/store", "/other"} {
			before := s.files(s.disk, dir, "")
			_, err := other.Backup(s.ctx, dir)
			s.refused(err, fs.ErrExist)
			s.refused(db.Restore(s.ctx, "/backup", dir, opts), fs.ErrExist)
			if !maps.Equal(before, s.files(s.disk, dir, "")) {
				s.Errorf("%s was changed", dir)
			}
		}
		s.ok(other.Close())
		_, err = other.Backup(s.ctx, "/elsewhere")
		s.refused(err, db.ErrClosed)
		for _, dir := range []string{"/absent", "/home", "/other"} {
			s.refused(db.Restore(s.ctx, dir, "/new", opts), db.ErrNoStore)
		}
	})
}

func TestBackupCopiesNoDamage(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 200, 50)
		s.compact()
		s.put(0, 1, 50)
		disk := s.crashed()
		d, err := s.readOnly(disk, "/store")
		s.ok(err)
		defer func() { s.ok(d.Close()) }()
		refusesFlip := func(path string, offset int64) {
			s.ok(disk.FlipBit(path, offset, 0))
			_, err := d.Backup(s.ctx, "/backup")
			s.refused(err, db.ErrCorrupt)
			_, err = d.BackupTo(s.ctx, io.Discard)
			s.refused(err, db.ErrCorrupt)
			s.ok(disk.FlipBit(path, offset, 0))
		}
		for path, size := range s.files(disk, "/store", ".sst") {
			for offset := size - 1; offset >= 0; offset -= 73 {
				refusesFlip(path, offset)
			}
		}
		refusesFlip(s.lastLogWrite(disk))
		s.refused(db.Restore(s.ctx, "/backup", "/new", s.on(disk)), db.ErrNoStore)
	})
}

func TestRestoreFindsDamage(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 100, 50)
		s.backup()
		refused := func(err error) {
			s.Helper()
			if s.refused(err, db.ErrCorrupt); len(s.files(s.disk, "/new", "")) > 0 {
				s.Fatal("files were left behind")
			}
		}
		for path, size := range s.files(s.disk, "/backup", "") {
			for offset := size - 1; offset >= 0; offset -= 61 {
				s.ok(s.disk.FlipBit(path, offset, 3))
				refused(db.Restore(s.ctx, "/backup", "/new", s.on(s.disk)))
				s.ok(s.disk.FlipBit(path, offset, 3))
			}
		}
		var stream bytes.Buffer
		_, err := s.db.BackupTo(s.ctx, &stream)
		s.ok(err)
		for offset := 0; offset < stream.Len(); offset += max(1, min(offset, stream.Len()-offset, 970)/10) {
			flipped := bytes.Clone(stream.Bytes())
			flipped[offset] ^= 0x10
			refused(db.RestoreFrom(s.ctx, bytes.NewReader(flipped), "/new", s.on(s.disk)))
			refused(db.RestoreFrom(s.ctx, bytes.NewReader(stream.Bytes()[:offset]), "/new", s.on(s.disk)))
		}
	})
}
