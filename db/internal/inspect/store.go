package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
)

// store is what can be found of one.
type store struct {
	recovery.Config
	manifest *manifest.Manifest // if guessed, it does not say which files the store has
	guessed  bool
	matched  bool // every volume is there, and known by its id

	files    []file // the numbered ones, on every volume
	tables   []table
	logs     []file
	problems []Problem
}

type file struct {
	volume.Name
	volume *volume.Volume
	bytes  int64
}

func (f file) path() string { return filepath.Join(f.volume.Dir, f.String()) }

type table struct {
	file
	meta  *sstable.Meta // of the whole file
	start []byte        // the keys before it have been trimmed off
}

// withStore runs use on the store that c describes, under a shared lock, and releases c.
func withStore(ctx context.Context, c recovery.Config, use func(*store) error) ([]Problem, error) {
	defer c.Release()
	c.Create, c.ReadOnly = false, true
	s := &store{Config: c}
	err := s.load(ctx)
	if err == nil {
		err = use(s)
	}
	return s.problems, errors.Join(err, c.Volumes.Close())
}

func (s *store) load(ctx context.Context) (err error) {
	home := s.Volumes.Home
	s.manifest, err = s.Load(ctx)
	s.guessed, s.matched = s.manifest == nil, err == nil
	damage, damaged := asDamage(err, filepath.Join(home.Dir, manifest.Name))
	switch {
	case damaged:
	case s.guessed && errors.Is(err, wire.ErrCorrupt):
		damage.Detail = "manifest is missing"
	case !s.guessed && errors.Is(err, recovery.ErrNoStore):
		damage = wire.Damage{File: home.Dir, Detail: "volumesPresent: " + err.Error()}
	case err != nil:
		return err
	}
	if s.guessed {
		damage.Detail += "; without it, deleted keys may come back, and a missing file goes unnoticed"
	}
	if err != nil {
		s.report(damage, allKeys, s.guessed)
	}
	if err := s.list(ctx); err != nil {
		return err
	}
	if s.guessed {
		s.manifest = &manifest.Manifest{StoreID: s.guessStoreID()}
		s.Volumes.BelongTo(s.manifest.StoreID)
	} else if err := s.verifyNewest(ctx); err != nil {
		return err
	}
	if s.leaveOutForeign(); !s.guessed {
		s.locate()
	} else if err := s.guess(ctx); err != nil {
		return err
	}
	if err = s.LoadCodec(s.manifest.Books); err != nil {
		s.report(wire.Damage{File: filepath.Join(home.Dir, manifest.Name), Detail: err.Error()}, allKeys, false)
		err = s.LoadCodec(nil) // values that need a book are reported as they are met
	}
	return err
}

// asDamage reports whether err means that bytes are wrong, or that the device cannot read those at path.
func asDamage(err error, path string) (wire.Damage, bool) {
	if damage, ok := errors.AsType[*wire.Damage](err); ok {
		return *damage, true
	}
	return wire.Damage{File: path, Detail: "the device cannot read it"}, errors.Is(err, syscall.EIO)
}

// list locks the volumes that Load did not reach, and finds the files on all.
func (s *store) list(ctx context.Context) (err error) {
	for _, v := range s.Volumes.All {
		if v.Lock == nil {
			if err := v.TakeLock(ctx, true); errors.Is(err, fs.ErrNotExist) {
				s.report(wire.Damage{File: v.Dir, Detail: "volume is missing"}, allKeys, s.guessed)
				continue
			} else if err != nil {
				return err
			}
		}
		entries, err := v.FS.List(ctx, v.Dir)
		if err != nil {
			return err
		}
		for _, e := range entries {
			if s.guessed && e.Name == volume.UnfinishedName {
				s.report(wire.Damage{File: filepath.Join(v.Dir, e.Name), Detail: recovery.UnfinishedAdvice}, allKeys, true)
			}
			if name, ours := volume.ParseName(e.Name); ours && !e.IsDir {
				s.files = append(s.files, file{name, v, e.Bytes})
			}
		}
	}
	return nil
}

// leaveOutForeign reports the first file of each other store. They may be the ones that the user wants.
func (s *store) leaveOutForeign() {
	met := map[uint64]bool{s.manifest.StoreID: true}
	s.files = slices.DeleteFunc(s.files, func(f file) bool {
		if !met[f.StoreID] {
			met[f.StoreID] = true
			s.report(wire.Damage{File: f.path(), Detail: recovery.ForeignAdvice}, allKeys, true)
		}
		return f.StoreID != s.manifest.StoreID
	})
}

// locate finds the files that the manifest names, on whichever volume they are.
func (s *store) locate() {
	byName := map[volume.Name][]file{}
	for _, f := range s.files {
		byName[f.Name] = append(byName[f.Name], f)
	}
	find := func(num uint64, ext string, volumeID uint64, size int64, span keys.Span, invariant string) (file, bool) {
		name := volume.Name{StoreID: s.manifest.StoreID, Num: num, Ext: ext}
		found := byName[name]
		i := slices.IndexFunc(found, func(f file) bool { return f.volume.ID == volumeID })
		if len(found) == 0 || i < 0 && s.matched {
			s.report(wire.Damage{File: filepath.Join(s.dirOf(volumeID), name.String()), Detail: invariant + ": the file is missing"}, span, len(found) == 0)
		}
		if len(found) == 0 {
			return file{}, false
		}
		f := found[max(i, 0)]
		if f.bytes != size {
			s.report(wire.Damage{File: f.path(), Offset: min(f.bytes, size), Detail: fmt.Sprintf("the file has %d bytes, not %d", f.bytes, size)}, span, ext == volume.LogExt)
		}
		return f, true
	}
	m := s.manifest
	for _, t := range m.Tables() {
		if f, ok := find(t.Num, volume.TableExt, t.Volume, t.Bytes, t.Span, "liveTablesExist"); ok {
			s.tables = append(s.tables, table{f, t.FileMeta(), t.Span.Start})
			if t.Newest() > m.FlushedSeq {
				s.report(wire.Damage{File: f.path(), Detail: "tablesPrecedeLog: the table holds writes that the manifest leaves to the log"}, t.Span, false)
			}
		}
	}
	for _, log := range m.Logs {
		if f, ok := find(log.Num, volume.LogExt, m.LogVolume, log.Bytes, allKeys, "liveLogsExist"); ok {
			s.logs = append(s.logs, f)
		}
	}
}

// dirOf returns where a volume is, or last was.
func (s *store) dirOf(id uint64) string {
	if v := s.Volumes.ByID(id); v != nil {
		return v.Dir
	}
	if i := slices.IndexFunc(s.manifest.Volumes, func(v manifest.Volume) bool { return v.ID == id }); i >= 0 {
		return s.manifest.Volumes[i].Dir
	}
	return ""
}

// verify reports t's flaws, and yields its sound entries.
func (s *store) verify(ctx context.Context, t table, report func(sstable.Flaw), yield func(*keys.Entry) bool) error {
	f := s.Volumes.TableFile(t.volume, t.Num)
	defer f.Close()
	return sstable.Verify(ctx, f, t.meta, s.Env.Codec, report, func(e *keys.Entry) bool {
		return bytes.Compare(e.Key, t.start) < 0 || yield(e)
	})
}

func (s *store) reportFlaw(f sstable.Flaw) { s.report(f.Damage, f.Keys, f.Lost) }
