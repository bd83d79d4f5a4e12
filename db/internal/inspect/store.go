package inspect

import (
	"bytes"
	"context"
	"errors"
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
	manifest *manifest.Manifest
	guessed  bool // the manifest is lost or outdated, so the files must describe themselves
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

// load finds the store's files, and reports what is wrong with them short of their contents.
func (s *store) load(ctx context.Context) error {
	if err := s.loadManifest(ctx); err != nil {
		return err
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
	s.leaveOutForeign()
	if !s.guessed { // verifyNewest may have found the manifest outdated
		s.locate()
	} else if err := s.guess(ctx); err != nil {
		return err
	}
	if err := s.LoadCodec(s.manifest.Books); err != nil {
		s.report(wire.Damage{File: s.manifestPath(), Detail: err.Error()}, allKeys, false)
		return s.LoadCodec(nil) // values that need a book are reported as they are met
	}
	return nil
}

func (s *store) manifestPath() string { return filepath.Join(s.Volumes.Home.Dir, manifest.Name) }

// loadManifest reports a damaged or missing manifest, or a missing volume, and goes on.
func (s *store) loadManifest(ctx context.Context) (err error) {
	s.manifest, err = s.Load(ctx)
	s.guessed, s.matched = s.manifest == nil, err == nil
	if err == nil {
		return nil
	}
	damage, damaged := asDamage(err, s.manifestPath())
	switch {
	case damaged:
	case s.guessed && errors.Is(err, wire.ErrCorrupt):
		damage.Detail = "manifest is missing"
	case !s.guessed && errors.Is(err, recovery.ErrNoStore):
		damage = wire.Damage{File: s.Volumes.Home.Dir, Detail: "volumesPresent: " + err.Error()}
	default:
		return err
	}
	if s.guessed {
		damage.Detail += "; without it, deleted keys may come back, and a missing file goes unnoticed"
	}
	s.report(damage, allKeys, s.guessed)
	return nil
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

// verify reports t's flaws, and yields its sound entries.
func (s *store) verify(ctx context.Context, t table, report func(sstable.Flaw), yield func(*keys.Entry) bool) error {
	f := s.Volumes.TableFile(t.volume, t.Num)
	defer f.Close()
	reportLive := func(flaw sstable.Flaw) {
		if live := flaw.Keys.Intersect(keys.Span{Start: t.start}); live.Empty() {
			flaw.Lost = false // a merge has already taken those keys over
		} else {
			flaw.Keys = live
		}
		report(flaw)
	}
	return sstable.Verify(ctx, f, t.meta, s.Env.Codec, reportLive, func(e *keys.Entry) bool {
		return bytes.Compare(e.Key, t.start) < 0 || yield(e)
	})
}

func (s *store) reportFlaw(f sstable.Flaw) { s.report(f.Damage, f.Keys, f.Lost) }
