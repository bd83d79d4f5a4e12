// Package volume is the directories that a store lives in: their limiters, their
// free space, and the names and descriptors of the files in them.
package volume

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// Volume is one directory.
type Volume struct {
	ID, StoreID uint64
	Dir         string
	FS          vfs.FS // behind Limiter
	Limiter     *ratelimit.Limiter
	TakesTables bool
	Lock        vfs.DirLock

	set      *Set
	progress progressFile
	free     atomic.Int64
	buffered atomic.Bool

	keep, keepForLog atomic.Int64 // see Keep

	spare       atomic.Pointer[measure] // of the memory
	noPageCache atomic.Bool             // its file system cannot tell a hit from a miss
}

// Name returns the name of a numbered file.
func (v *Volume) Name(num uint64, ext string) Name { return Name{v.StoreID, num, ext} }

// Path returns the path of a numbered file.
func (v *Volume) Path(num uint64, ext string) string {
	return filepath.Join(v.Dir, v.Name(num, ext).String())
}

// Create makes a numbered file.
func (v *Volume) Create(ctx context.Context, num uint64, ext string, mode vfs.WriteMode) (vfs.File, error) {
	f, err := v.note(v.FS.Create(ctx, v.Path(num, ext), mode))
	if err != nil || ext != LogExt {
		return f, err
	}
	return logFile{f, v, v.Name(num, ext).String()}, nil
}

func (v *Volume) note(f vfs.File, err error) (vfs.File, error) {
	if err == nil && !f.Direct() {
		v.buffered.Store(true)
	}
	return f, err
}

// Direct reports whether every file so far has bypassed the page cache.
func (v *Volume) Direct() bool { return !v.buffered.Load() }

// FreeBytes returns the free space at the last Refresh.
func (v *Volume) FreeBytes() int64 { return v.free.Load() }

// Took counts bytes as used, until the next Refresh.
func (v *Volume) Took(bytes int64) { v.free.Add(-bytes) }

// Set is the volumes of one store.
type Set struct {
	All       []*Volume // Home first
	Home, Log *Volume

	nextFile atomic.Uint64
	open     openFiles
	pages    pageCacheUse
	ballast  ballast
}

// NewSet returns a set that keeps at most maxOpenTables open for reading.
func NewSet(all []*Volume, log *Volume, maxOpenTables int) *Set {
	s := &Set{All: all, Home: all[0], Log: log, open: openFiles{limit: maxOpenTables}}
	for _, v := range all {
		v.set = s
	}
	return s
}

// ByID returns a volume, or nil.
func (s *Set) ByID(id uint64) *Volume {
	if i := slices.IndexFunc(s.All, func(v *Volume) bool { return v.ID == id }); i >= 0 {
		return s.All[i]
	}
	return nil
}

// BelongTo says whose files the volumes hold. It is for use while opening.
func (s *Set) BelongTo(storeID uint64) {
	for _, v := range s.All {
		v.StoreID = storeID
	}
}

// NewFileNum returns a number that no file has had.
func (s *Set) NewFileNum() uint64 { return s.nextFile.Add(1) }

// MarkFileNum notes that numbers up to num are taken. It is for use while opening.
func (s *Set) MarkFileNum(num uint64) { s.nextFile.Store(max(s.nextFile.Load(), num)) }

// Stamp writes the set's current state into m.
func (s *Set) Stamp(m *manifest.Manifest) {
	m.NextFile, m.Volumes = s.nextFile.Load(), nil
	for _, v := range s.All {
		m.Volumes = append(m.Volumes, manifest.Volume{ID: v.ID, Dir: v.Dir, Learned: v.Limiter.Learned()})
	}
}

// Refresh measures free space. A volume that does not answer keeps its last figure.
func (s *Set) Refresh(ctx context.Context) (err error) {
	for _, v := range s.All {
		free, statErr := v.FS.FreeBytes(ctx, v.Dir)
		if err = errors.Join(err, statErr); statErr == nil {
			v.free.Store(free)
		}
	}
	return err
}

// Close closes every table and releases the locks.
func (s *Set) Close() error {
	s.SetTableBytes(0)
	err := s.open.close()
	for _, v := range s.All {
		if v.Lock != nil {
			err = errors.Join(err, v.Lock.Close())
		}
	}
	return err
}

// RemoveLogs removes the log files that m lists and no later manifest does. Any
// that cannot be removed are left for the next Open.
func (s *Set) RemoveLogs(ctx context.Context, m *manifest.Manifest) {
	for _, f := range m.Logs {
		v := s.ByID(m.LogVolume)
		_ = v.FS.Remove(ctx, v.Path(f.Num, LogExt))
	}
}
