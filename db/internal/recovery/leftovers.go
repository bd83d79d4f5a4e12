package recovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/wal"
)

// DoubtAdvice is what Open and Check both say of a leftover in doubt.
const DoubtAdvice = "the file holds writes that " + manifest.Name + " does not know; either a crash came before they were committed, or an older " + manifest.Name + " was put back"

// Outdated means that the manifest is not the last that the store saved.
type Outdated struct {
	Manifest, Evidence string // paths
}

// Detail says what is wrong, and what to do.
func (o *Outdated) Detail() string {
	return fmt.Sprintf(`manifestIsNewest: it is older than the rest of the store, as %s shows; put back the newest, or "sluice repair" can save the later writes`, o.Evidence)
}

func (o *Outdated) Error() string { return o.Manifest + ": " + o.Detail() }

// Is makes it match wire.ErrCorrupt.
func (o *Outdated) Is(target error) bool { return target == wire.ErrCorrupt }

func (c *Config) outdated(evidence string) error {
	return &Outdated{Manifest: filepath.Join(c.Volumes.Home.Dir, manifest.Name), Evidence: evidence}
}

// Leftover is a file of the store that the manifest does not name.
type Leftover struct {
	Volume *volume.Volume
	Name   string
	// InDoubt means that it may hold the only copy of committed writes.
	InDoubt bool

	bytes int64
}

// Path returns the file's.
func (l Leftover) Path() string { return filepath.Join(l.Volume.Dir, l.Name) }

// Survey is the store's files, compared with its manifest.
type Survey struct {
	Leftovers []Leftover

	progress map[*volume.Volume]string // the name of the latest progress file
	damage   error                     // a table that is missing, or another store's
}

// Survey lists the volumes that m knows. It fails with Outdated if a progress file is ahead of m.
func (c *Config) Survey(ctx context.Context, m *manifest.Manifest) (*Survey, error) {
	s := &Survey{progress: map[*volume.Volume]string{}}
	c.Volumes.MarkFileNum(m.NextFile)
	for _, v := range c.Volumes.All {
		if !c.knows(m, v) {
			continue
		}
		if err := c.surveyVolume(ctx, m, v, s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// knows reports whether v has been matched to one of m's volumes.
func (c *Config) knows(m *manifest.Manifest, v *volume.Volume) bool {
	if v.ID == manifest.HomeVolume { // also the id of a volume that has none yet
		return v == c.Volumes.Home
	}
	return slices.ContainsFunc(m.Volumes, func(known manifest.Volume) bool { return known.ID == v.ID })
}

func (c *Config) surveyVolume(ctx context.Context, m *manifest.Manifest, v *volume.Volume, s *Survey) error {
	entries, err := v.FS.List(ctx, v.Dir)
	if err != nil {
		return err
	}
	unseen := map[volume.Name]bool{} // of the manifest's tables
	for _, t := range m.Tables() {
		if t.Volume == v.ID {
			unseen[v.Name(t.Num, volume.TableExt)] = true
		}
	}
	isLiveLog := func(name volume.Name) bool {
		listed := slices.ContainsFunc(m.Logs, func(f wal.File) bool { return f.Num == name.Num })
		return listed && name.Ext == volume.LogExt && v.ID == m.LogVolume
	}
	for _, e := range entries {
		file := Leftover{Volume: v, Name: e.Name, bytes: e.Bytes}
		name, numbered := volume.ParseName(e.Name)
		progress, isProgress := v.ProgressIn(e.Name)
		partOf, isPart := manifest.ParsePartName(e.Name)
		// The number of a file that was set aside is not used again, so no other can be set aside over it.
		if used, ok := volume.ParseName(strings.TrimSuffix(e.Name, volume.KeptExt)); ok {
			c.Volumes.MarkFileNum(used.Num)
		}
		switch {
		case numbered && name.StoreID != m.StoreID:
			s.note(&wire.Damage{File: file.Path(), Detail: ForeignAdvice})
		case unseen[name]:
			delete(unseen, name)
		case e.IsDir, isLiveLog(name), isPart && m.HasPart(e.Name):
		case isProgress && progress > volume.Progress(m):
			return c.outdated(file.Path())
		case isProgress:
			s.addProgress(file, progress)
		case numbered, isPart && partOf == m.StoreID, e.Name == volume.BallastName && v == c.Volumes.Home:
			s.Leftovers = append(s.Leftovers, file)
		}
	}
	for name := range unseen { // the invariant liveTablesExist
		s.note(&wire.Damage{File: v.Path(name.Num, name.Ext), Detail: "table is missing"})
	}
	return nil
}

func (s *Survey) note(damage error) {
	if s.damage == nil {
		s.damage = damage
	}
}

// addProgress keeps a volume's latest progress file, and makes any other a leftover.
func (s *Survey) addProgress(file Leftover, progress uint64) {
	v := file.Volume
	other := s.progress[v]
	if other == "" {
		s.progress[v] = file.Name
		return
	}
	if earlier, _ := v.ProgressIn(other); earlier < progress {
		s.progress[v], file.Name = file.Name, other
	}
	s.Leftovers = append(s.Leftovers, file)
}

// Judge finds the leftovers that are in doubt, given the last write that m and its
// log hold. It fails with Outdated if one is known to hold a later write that was committed.
func (c *Config) Judge(ctx context.Context, m *manifest.Manifest, s *Survey, last keys.Seq) error {
	for i := range s.Leftovers {
		file := &s.Leftovers[i]
		name, numbered := volume.ParseName(file.Name)
		var err error
		switch {
		case !numbered || file.bytes == 0: // it holds no writes
		case name.Ext == volume.LogExt:
			file.InDoubt, err = logGoesBeyond(ctx, *file, name, last)
			// A manifest names a log file before its first frame, so a later one has existed.
			// A file from before m may instead hold a write that was abandoned and landed late.
			if file.InDoubt && logIsLaterThan(m, name.Num) {
				return c.outdated(file.Path())
			}
		case s.progress[file.Volume] == "": // nothing vouches for m
			file.InDoubt, err = c.tableGoesBeyond(ctx, *file, name, last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// logIsLaterThan reports whether a log file that m does not name was made after m was saved.
func logIsLaterThan(m *manifest.Manifest, num uint64) bool {
	if num > m.NextFile {
		return true
	}
	return len(m.Logs) > 0 && num > m.Logs[0].Num
}

func logGoesBeyond(ctx context.Context, file Leftover, name volume.Name, last keys.Seq) (bool, error) {
	r := wal.Replay{
		FS: file.Volume.FS, Path: func(uint64) string { return file.Path() }, StoreID: name.StoreID, Last: last,
		Apply:    func(keys.Seq, *batch.Batch) error { return nil },
		OnDamage: func(*wire.Damage) error { return nil },
	}
	err := r.Run(ctx, []wal.File{{Num: name.Num, Bytes: file.bytes}})
	return r.Last > last, err
}

func (c *Config) tableGoesBeyond(ctx context.Context, file Leftover, name volume.Name, last keys.Seq) (bool, error) {
	table := c.Volumes.TableFile(file.Volume, name.Num)
	defer table.Close()
	meta, _, err := sstable.Describe(ctx, table, file.bytes)
	if errors.Is(err, wire.ErrCorrupt) {
		return false, nil // it was never finished
	}
	ingested := meta.SeqBase > 0 // only a manifest knows its place in the order
	return ingested || meta.Newest() > last, err
}

// tidy removes the leftovers, sets aside those in doubt, and then brings the progress files up to m.
func (c *Config) tidy(ctx context.Context, m *manifest.Manifest, s *Survey) error {
	for _, file := range s.Leftovers {
		err := change(ctx, file.Volume, func(ctx context.Context) error { return c.dispose(ctx, file) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, v := range c.Volumes.All {
		v.AdoptProgress(s.progress[v], m)
		if !v.TakesTables {
			continue
		}
		err := change(ctx, v, func(ctx context.Context) error { return v.RecordProgress(ctx, m) })
		if err != nil && !c.Volumes.Shortage(ctx, err) {
			return err
		}
	}
	return nil
}

func (c *Config) dispose(ctx context.Context, file Leftover) error {
	v := file.Volume
	if !file.InDoubt {
		return v.FS.Remove(ctx, file.Path())
	}
	if err := v.FS.Rename(ctx, file.Path(), file.Path()+volume.KeptExt); err != nil {
		return err
	}
	c.Log.Warn("file was set aside: "+DoubtAdvice, "file", file.Path()+volume.KeptExt)
	return v.FS.SyncDir(ctx, v.Dir) // before a progress file vouches for the manifest
}
