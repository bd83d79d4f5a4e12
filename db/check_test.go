package db_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

var flipStride = flag.Int64("flip.stride", 53, "TestAnyFlippedByte flips one byte in this many, and fewer in runs of zeros")

// lastLogWrite returns where the last frame begins, in a log that has not been reused.
func (s *specimen) lastLogWrite(disk *memfs.FS) (path string, offset int64) {
	for _, log := range slices.Sorted(maps.Keys(s.files(disk, "/store", ".wal"))) {
		data, err := vfs.ReadFile(s.ctx, disk, log)
		s.ok(err)
		if at := bytes.LastIndex(data, []byte("SluL")); at > 0 { // the first is the file's label
			path, offset = log, int64(at)
		}
	}
	return path, offset
}

// repair repairs a copy of disk, and requires every wrong key to lie in a Problem that is Lost.
func (s *specimen) repair(disk *memfs.FS) (got map[string]string, _ db.RepairReport) {
	s.Helper()
	disk = disk.Clone()
	disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
		if op.Kind.Mutates() && !strings.HasPrefix(op.Path, "/new") {
			s.Errorf("Repair touched the original: %v", op)
		}
		return memfs.Fault{}
	})
	report, err := db.Repair(s.ctx, "/store", "/new", s.on(disk))
	s.ok(err)
	got, err = s.read(disk, "/new")
	if s.ok(err); report.Keys != int64(len(got)) {
		s.Fatalf("Repair counts %d keys, and wrote %d", report.Keys, len(got))
	}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(s.want))) {
		if got[key] != s.want[key] && !slices.ContainsFunc(report.Problems, func(p db.Problem) bool { return p.Lost && within(key, p.Start, p.End) }) {
			s.Fatalf("%s is wrong, but the problems are %v", key, report.Problems)
		}
	}
	return got, report
}

func (s *specimen) repairsWholly(disk *memfs.FS) db.RepairReport {
	s.Helper()
	got, report := s.repair(disk)
	if !maps.Equal(got, s.want) {
		s.Fatalf("Repair saved %d keys, not exactly the %d; problems: %v", len(got), len(s.want), report.Problems)
	}
	return report
}

func TestAnyFlippedByte(t *testing.T) {
	for name, closed := range map[string]bool{"closed": true, "crashed": false} {
		t.Run(name, func(t *testing.T) {
			withSpecimen(t, db.Options{Compression: db.LZ4, DataVolumes: []db.Volume{{Dir: "/data"}}}, func(s *specimen) {
				s.put(0, 30, 300)
				s.compact()
				s.put(5, 3, 100)
				s.deleteRange(10, 14)
				s.delete(20)
				allButLast := maps.Clone(s.want)
				s.put(12, 1, 100)
				if closed {
					s.ok(s.db.Close())
				}
				disk := s.crashed()
				lastLog, lastWrite := s.lastLogWrite(disk)
				if closed != (lastLog == "") {
					s.Fatalf("the last log write is in %q", lastLog)
				}
				files := s.files(disk, "/store", "")
				maps.Copy(files, s.files(disk, "/data", ""))
				delete(files, "/store/RESERVE") // it has no contents
				for path, size := range files {
					data, err := vfs.ReadFile(s.ctx, disk, path)
					s.ok(err)
					for offset := size - 1; offset >= 0; offset -= *flipStride {
						if offset%16 != 0 && len(bytes.Trim(data[max(offset-8, 0):offset+1], "\x00")) == 0 {
							continue // most of the padding
						}
						s.ok(disk.FlipBit(path, offset, int(offset%8)))
						got, err := s.read(disk, "/store")
						if last := path == lastLog && offset >= lastWrite; !last || err != nil || !maps.Equal(got, allButLast) {
							s.noticesFlip(disk, path, offset, got, err)
						}
						s.ok(disk.FlipBit(path, offset, int(offset%8)))
					}
				}
			})
		})
	}
}

func (s *specimen) noticesFlip(disk *memfs.FS, path string, offset int64, got map[string]string, readErr error) {
	if readErr == nil && !maps.Equal(got, s.want) || readErr != nil && !errors.Is(readErr, db.ErrCorrupt) {
		s.Fatalf("%s at %d: wrong data, or error %v", path, offset, readErr)
	}
	report, err := db.Check(s.ctx, "/store", s.on(disk))
	if strings.HasSuffix(path, ".wal") && readErr == nil {
		s.ok(err) // padding, or a frame that tables hold
		return
	}
	if !errors.Is(err, db.ErrCorrupt) || report.Problems[0].File != path {
		s.Fatalf("%s at %d: Check gave %v, %v", path, offset, report.Problems, err)
	}
	s.repair(disk)
}

func TestCheckNamesEachDamagedBlock(t *testing.T) {
	withSpecimen(t, db.Options{Compression: db.NoCompression}, func(s *specimen) {
		s.put(0, 1000, 100)
		_, err := db.Check(s.ctx, "/store", s.on(s.disk))
		s.refused(err, db.ErrLocked)
		_, err = db.Check(s.ctx, "/absent", s.on(s.disk))
		s.refused(err, db.ErrNoStore)
		s.ok(s.db.Close())
		s.disk.SetReadOnly(true)
		sound, err := db.Check(s.ctx, "/store", s.on(s.disk))
		s.disk.SetReadOnly(false)
		path, size := s.largestTable()
		if s.ok(err); sound.Entries != 1000 || sound.Bytes < size || len(s.repairsWholly(s.disk).Problems) > 0 {
			s.Fatalf("%+v", sound)
		}

		offsets := []int64{size / 4, size / 2}
		s.ok(s.disk.FlipBit(path, offsets[0], 0))
		s.disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
			if op.Kind == memfs.OpRead && op.Path == path && op.Offset <= offsets[1] && offsets[1] < op.Offset+int64(op.Bytes) {
				return memfs.Fault{Err: syscall.EIO}
			}
			return memfs.Fault{}
		})
		report, err := db.Check(s.ctx, "/store", s.on(s.disk))
		if s.refused(err, db.ErrCorrupt); len(report.Problems) != 2 || report.Entries < 850 {
			s.Fatalf("%+v", report)
		}
		for i, p := range report.Problems {
			if p.File != path || p.Offset > offsets[i] || p.Offset < offsets[i]-9000 || !p.Lost || len(p.End) == 0 {
				s.Errorf("damage at %d is reported as %v", offsets[i], p)
			}
		}
		got, repaired := s.repair(s.disk) // without the unreadable sector
		for key := range s.want {
			if _, saved := got[key]; saved == within(key, repaired.Problems[0].Start, repaired.Problems[0].End) {
				s.Fatalf("%s: saved is %v, after %v", key, saved, repaired.Problems)
			}
		}
	})
}

func (s *specimen) largestTable() (path string, size int64) {
	for p, n := range s.files(s.disk, "/store", ".sst") {
		if n > size {
			path, size = p, n
		}
	}
	return path, size
}

func TestRepairNeedsNoIndex(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 600, 100)
		s.ok(s.db.Close())
		path, size := s.largestTable()
		data, err := vfs.ReadFile(s.ctx, s.disk, path)
		s.ok(err)
		const footerToIndexOffset = 24
		index := int64(binary.LittleEndian.Uint64(data[size-footerToIndexOffset:]))
		for _, damaged := range [][]byte{data[:index], slices.Concat(data[:index], []byte("junk"), data[index+4:])} {
			s.ok(vfs.WriteFile(s.ctx, s.disk, path, damaged))
			report := s.repairsWholly(s.disk)
			if len(report.Problems) == 0 || slices.ContainsFunc(report.Problems, func(p db.Problem) bool { return p.Lost }) {
				s.Errorf("problems: %v", report.Problems)
			}
		}
		s.ok(vfs.WriteFile(s.ctx, s.disk, path, data[:index*3/4]))
		if got, _ := s.repair(s.disk); len(got) == 0 || len(got) == len(s.want) {
			s.Errorf("saved %d keys from most of a table", len(got))
		}
	})
}

func TestRepairWithoutManifest(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		for round := range 60 { // enough to learn a code book, and to reuse log files
			s.put(round*40, 60, 1000)
			s.delete(round * 7)
			if round%10 == 9 {
				s.compact()
			}
		}
		s.put(0, 50, 1000)
		s.deleteRange(40, 400)
		s.put(100, 1, 1000)
		disk := s.crashed()
		s.ok(disk.Remove(s.ctx, "/store/MANIFEST"))
		_, err := db.Check(s.ctx, "/store", s.on(disk))
		s.refused(err, db.ErrCorrupt)
		if p := s.repairsWholly(disk).Problems; len(p) != 1 || p[0].File != "/store/MANIFEST" || !p[0].Lost {
			s.Errorf("problems: %v", p)
		}
	})
}

func TestRepairSavesTheLogBehindDamage(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		for n := range 40 { // more than one file
			s.put(n, 1, 10)
		}
		disk := s.crashed()
		s.ok(disk.FlipBit(slices.Sorted(maps.Keys(s.files(disk, "/store", ".wal")))[0], vfs.SectorBytes+20, 0))
		if got, _ := s.repair(disk); len(got) != 39 {
			s.Errorf("saved %d of the 39 sound writes", len(got))
		}
	})
}

func TestRepairWithoutAVolume(t *testing.T) {
	withSpecimen(t, db.Options{DataVolumes: []db.Volume{{Dir: "/data"}}}, func(s *specimen) {
		s.put(0, 3000, 500)
		s.compact()
		s.ok(s.db.Close())
		s.repairsWholly(s.disk)
		for _, given := range [][]db.Volume{nil, {{Dir: "/unmounted"}}} {
			s.opts.DataVolumes = given
			_, err := db.Check(s.ctx, "/store", s.on(s.disk))
			s.refused(err, db.ErrCorrupt)
			got, report := s.repair(s.disk)
			lost := slices.DeleteFunc(report.Problems, func(p db.Problem) bool { return !p.Lost })
			if len(got) == 0 || len(got) == len(s.want) || len(lost) != len(s.files(s.disk, "/data", ".sst")) {
				s.Errorf("saved %d keys; lost: %v", len(got), lost)
			}
		}
	})
}

func TestRepairKeepsDeadlines(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		deadline := time.Now().Add(time.Hour)
		s.put(0, 3, 10)
		s.compact()
		var b db.Batch
		b.PutUntil(specimenKey(0), []byte("stays"), deadline)
		b.PutTTL(specimenKey(1), []byte("expires"), time.Minute)
		s.ok(s.db.Apply(s.ctx, &b))
		disk := s.crashed()
		time.Sleep(2 * time.Minute)
		report, err := db.Repair(s.ctx, "/store", "/new", s.on(disk))
		s.ok(err)
		d, err := db.Open(s.ctx, "/new", s.on(disk))
		s.ok(err)
		if got, err := d.Deadline(s.ctx, specimenKey(0)); err != nil || !got.Equal(deadline) || report.Keys != 2 {
			s.Errorf("deadline %v, %v; %+v", got, err, report)
		}
		s.ok(d.Put(s.ctx, specimenKey(2), []byte("later")))
		s.ok(d.Compact(s.ctx, nil, nil))
		s.ok(d.Close())
		s.holds(disk, "/new", map[string]string{"key000000": "stays", "key000002": "later"})
	})
}
