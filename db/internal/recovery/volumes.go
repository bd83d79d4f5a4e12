package recovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// Every volume but the home one holds a marker, so that it is known by its
// contents and not by where it is mounted:
//
//	| magic, 8 | version | store id | volume id | xxhash, 8 |
const (
	markerMagic   = "SluiceV\n"
	markerVersion = 1
)

// matchVolumes gives each directory its id, and refuses any that is missing, empty or another store's.
func (c *Config) matchVolumes(ctx context.Context, m *manifest.Manifest) error {
	var unmarked []*volume.Volume
	found := map[uint64]string{manifest.HomeVolume: c.Volumes.Home.Dir}
	for _, v := range c.Volumes.All[1:] {
		seenHere := slices.ContainsFunc(m.Volumes, func(mv manifest.Volume) bool { return mv.Dir == v.Dir })
		mayBeNew := !seenHere && !c.ReadOnly
		err := c.lock(ctx, v, mayBeNew)
		if err == nil {
			v.ID, err = readMarker(ctx, v, m.StoreID)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist) && !mayBeNew:
			return fmt.Errorf("%w: volume %s is missing or empty; is it mounted?", ErrNoStore, v.Dir)
		case errors.Is(err, fs.ErrNotExist):
			unmarked = append(unmarked, v)
			continue
		case err != nil:
			return err
		case found[v.ID] != "":
			return fmt.Errorf("volumes %s and %s are copies of each other", found[v.ID], v.Dir)
		case !slices.ContainsFunc(m.Volumes, func(mv manifest.Volume) bool { return mv.ID == v.ID }):
			unmarked = append(unmarked, v) // it may be in use by the store that this one is a checkpoint of
			continue
		}
		found[v.ID] = v.Dir
	}
	for _, mv := range m.Volumes {
		if found[mv.ID] != "" {
			c.Volumes.ByID(mv.ID).Limiter.Remember(mv.Learned)
		}
	}
	if err := volumesPresent(m, found); err != nil {
		return err
	}
	if c.ReadOnly || len(unmarked) == 0 {
		return nil
	}
	return c.addVolumes(ctx, m, unmarked)
}

// addVolumes marks directories as the store's, and records them in the manifest.
func (c *Config) addVolumes(ctx context.Context, m *manifest.Manifest, unmarked []*volume.Volume) error {
	// An outdated manifest would take a volume that was added after it for a new one.
	if _, err := c.Survey(ctx, m); err != nil {
		return err
	}
	for _, v := range unmarked {
		if err := mark(ctx, v, m.StoreID); err != nil {
			return err
		}
	}
	c.Volumes.Stamp(m)
	return c.save(ctx, m)
}

// volumesPresent is the invariant that every volume with a live file is there.
func volumesPresent(m *manifest.Manifest, found map[uint64]string) error {
	var needed []uint64
	if len(m.Logs) > 0 {
		needed = append(needed, m.LogVolume)
	}
	for _, t := range m.Tables() {
		needed = append(needed, t.Volume)
	}
	for _, id := range needed {
		if found[id] == "" {
			dir := "an unknown place"
			if i := slices.IndexFunc(m.Volumes, func(mv manifest.Volume) bool { return mv.ID == id }); i >= 0 {
				dir = m.Volumes[i].Dir
			}
			return fmt.Errorf("%w: the volume last seen at %s holds part of the store, and is not among those given", ErrNoStore, dir)
		}
	}
	return nil
}

func readMarker(ctx context.Context, v *volume.Volume, storeID uint64) (id uint64, err error) {
	path := filepath.Join(v.Dir, volume.MarkerName)
	data, err := vfs.ReadSealed(ctx, v.Observed(), path)
	if err != nil {
		return 0, err
	}
	d, err := wire.OpenFile(path, data, markerMagic, markerVersion)
	if err != nil {
		return 0, err
	}
	owner, id := d.Uint(), d.Uint()
	switch {
	case d.Failed:
		return 0, &wire.Damage{File: path, Detail: "malformed volume marker"}
	case owner != storeID:
		return 0, fmt.Errorf("%w: volume %s belongs to another store", ErrNoStore, v.Dir)
	}
	return id, nil
}

func mark(ctx context.Context, v *volume.Volume, storeID uint64) error {
	entries, err := v.FS.List(ctx, v.Dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if volume.OfAnyStore(e.Name) || e.Name == manifest.Name {
			return fmt.Errorf("%w: volume %s holds %s, which is not this store's", ErrNoStore, v.Dir, e.Name)
		}
	}
	// A volume that was drained may remember a store that went further than this restored copy of it.
	for _, e := range entries {
		if _, isProgress := v.ProgressIn(e.Name); isProgress {
			if err := v.FS.Remove(ctx, filepath.Join(v.Dir, e.Name)); err != nil {
				return err
			}
		}
	}
	v.ID = rand.Uint64() | 1
	data := wire.Seal(wire.AppendInts([]byte(markerMagic), markerVersion, storeID, v.ID), 0, 0)
	return change(ctx, v, func(ctx context.Context) error {
		return vfs.WriteFile(ctx, v.Observed(), filepath.Join(v.Dir, volume.MarkerName), data)
	})
}
