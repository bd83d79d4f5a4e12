package db_test

import (
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestCreateBesideForeignFiles(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(first *rig.Store) {
		foreign := []string{"notes.txt", "7.sst", "000001.log", "backup.wal", "000002.sst.old", "report.tmp", "lost+found/000003.sst"}
		first.Must(first.Disk.MkdirAll(first.Ctx, "/mount/lost+found"))
		for _, name := range foreign {
			first.Must(vfs.WriteFile(first.Ctx, first.Disk, "/mount/"+name, []byte(name)))
		}
		for _, dir := range []string{"/mount", "/absent"} {
			_, err := db.Open(first.Ctx, dir, db.Options{FS: first.Disk})
			first.Is(err, db.ErrNoStore, dir)
		}
		s := rig.Create(first.T, first.Disk.Clone(), "/mount", first.Opts)
		s.Fill(0, 1000, rig.KiB)
		s.Kill()
		s.Open()
		s.CompactAll()
		s.Reopen()
		s.Verify()
		for _, name := range foreign {
			data, err := vfs.ReadFile(s.Ctx, s.Disk, "/mount/"+name)
			s.Expect(string(data) == name, "%s holds %q, %v", name, data, err)
		}
	})
}

func TestCreateKeepsForeignFilesWithItsOwnNames(t *testing.T) {
	for _, name := range []string{"000001.sst", "000001.wal", "MANIFEST", "VOLUME", "RESERVE"} {
		disk, ctx := memfs.New(), t.Context()
		if err := errors.Join(disk.MkdirAll(ctx, "/mount"), vfs.WriteFile(ctx, disk, "/mount/"+name, []byte("mine"))); err != nil {
			t.Fatal(err)
		}
		if d, err := db.Open(ctx, "/mount", db.Options{Create: true, FS: disk}); err == nil {
			_ = d.Close() // only the file matters
		}
		if data, err := vfs.ReadFile(ctx, disk, "/mount/"+name); string(data) != "mine" {
			t.Errorf("%s holds %q, %v", name, data, err)
		}
	}
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions")
	}
	root := filepath.Join(t.TempDir(), "new")
	s := rig.Create(t, nil, filepath.Join(root, "store"), db.Options{LogVolume: db.Volume{Dir: filepath.Join(root, "log")}})
	s.Set(rig.Key(1), nil)
	s.Must(s.Checkpoint(s.Ctx, filepath.Join(root, "copy")))
	s.Must(filepath.Walk(root, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			s.Expect(info.Mode().Perm()&0o077 == 0, "%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestReadOnlyMountAfterACrash(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 2000, rig.KiB)
		s.Set(rig.Key(0), []byte("only in the log"))
		s.CutPower()
		s.Disk.SetReadOnly(true)
		s.Is(s.TryOpen(), syscall.EROFS)
		s.Opts.ReadOnly = true
		s.Open()
		s.Verify()
		wantFromEach(s, "read-only store", writeCalls(s.Ctx, s.DB), db.ErrReadOnly)
		s.Is(s.Err(), db.ErrReadOnly)
		s.Must(s.Close())
	})
}

func TestBadOptionsAreNamed(t *testing.T) {
	for word, opts := range map[string]db.Options{
		"ReadOnly":     {ReadOnly: true},
		"MemoryBytes":  {MemoryBytes: -1},
		"MaxOpenFiles": {MaxOpenFiles: -1},
		"Compression":  {Compression: 9},
		"Budget":       {Budget: ratelimit.Budget{OpBytes: -5}},
		"Limiter":      {Limiter: ratelimit.Config{Margin: 2}},
		"Pool":         {Pool: db.NewPool(ratelimit.Unlimited, 0), MemoryBytes: rig.MiB},
		"negative":     {Pool: db.NewPool(ratelimit.Unlimited, -1)},
		"LocalCache":   {LocalCache: db.LocalCache{Bytes: 1}},
		"DataVolumes":  {DataVolumes: []db.Volume{{}}},
		"two volumes":  {LogVolume: db.Volume{Dir: "/store/"}},
	} {
		disk := memfs.New()
		opts.Create, opts.FS = true, disk
		if _, err := db.Open(t.Context(), "/store", opts); err == nil || !strings.Contains(err.Error(), word) || disk.Stats().Ops > 0 {
			t.Errorf("Open = %v after %d operations, want an error about %s before any", err, disk.Stats().Ops, word)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	wholeFile := func(data []byte) ([]byte, int) { return data, len("SluiceM\n") }
	for suffix, versioned := range map[string]func(data []byte) (sealed []byte, versionAt int){
		"MANIFEST": wholeFile,
		"VOLUME":   wholeFile,
		".sst":     func(data []byte) ([]byte, int) { return data[len(data)-48:], len("SluiceT\n") },
		".wal":     func(data []byte) ([]byte, int) { return data[:48], len("SluL") },
	} {
		rig.Run(t, db.Options{LogVolume: db.Volume{Dir: "/log"}}, func(s *rig.Store) {
			s.Fill(0, 10, 10)
			s.Flush()
			s.Set(rig.Key(0), nil)
			s.Kill()
			files := s.Files(s.Dir, suffix)
			maps.Copy(files, s.Files("/log", suffix))
			for path := range files {
				s.Rewrite(path, func(data []byte) []byte {
					sealed, at := versioned(data)
					body := sealed[:len(sealed)-wire.ChecksumBytes]
					salt := binary.LittleEndian.Uint64(sealed[len(body):]) ^ xxhash.Sum64(body)
					body[at]++
					wire.Seal(body, 0, salt)
					return data
				})
			}
			before := s.Files(s.Dir, "")
			err := s.TryOpen()
			if err == nil && suffix == ".sst" { // Open reads no table
				_, err = s.Get(s.Ctx, rig.Key(1))
			} else {
				s.Expect(maps.Equal(before, s.Files(s.Dir, "")), "the failed Open changed the directory")
			}
			s.Is(err, db.ErrNewerFormat, suffix, "version")
			s.Expect(!errors.Is(err, db.ErrCorrupt), "%v is reported as damage", err)
		})
	}
}
