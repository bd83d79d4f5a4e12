package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/vfs/memfs"
)

// inspect holds Check and Repair to their word on a copy of the disk. If flipped is not
// empty it names the one damaged file, and noticed says whether a reader met the damage.
func (w *world) inspect(disk *memfs.FS, flipped string, noticed bool) error {
	ctx, opts := context.Background(), w.options
	opts.FS = disk
	checked, err := db.Check(ctx, storeDir, opts)
	if err != nil && (flipped == "" || !errors.Is(err, db.ErrCorrupt)) {
		return fmt.Errorf("Check: %w: %v", err, checked.Problems)
	}
	named := slices.ContainsFunc(checked.Problems, func(p db.Problem) bool { return p.File == flipped })
	if (noticed || err != nil) && !named {
		return fmt.Errorf("Check does not name the file: %v", checked.Problems)
	}
	const dir = copiesDir + "/repaired"
	repaired, err := db.Repair(ctx, storeDir, dir, opts)
	if err != nil {
		return fmt.Errorf("Repair: %w", err)
	}
	opts.FS, opts.ReadOnly = w.mem.Clone(), true
	want, err := w.readClients(ctx, storeDir, opts)
	if err != nil {
		return fmt.Errorf("reading the sound store: %w", err)
	}
	got, err := w.readClients(ctx, dir, w.sideOptions(disk))
	if err != nil {
		return fmt.Errorf("reading the repaired store: %w", err)
	}
	for i, s := range got {
		for slot := range slots {
			s.read[slot] = !mayBeLost(repaired.Problems, owner(i).key(slot))
		}
		if err := s.check([]state{want[i].state}); err != nil {
			return fmt.Errorf("after a Repair that reported %v, client %d: %w", repaired.Problems, i, err)
		}
	}
	return nil
}

func mayBeLost(problems []db.Problem, key []byte) bool {
	return slices.ContainsFunc(problems, func(p db.Problem) bool {
		return p.Lost && keys.Span{Start: p.Start, End: p.End}.Contains(key)
	})
}

func (w *world) readClients(ctx context.Context, dir string, opts db.Options) (sights []*sight, err error) {
	store, err := db.Open(ctx, dir, opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	for _, c := range w.clients {
		s, err := c.readAll(ctx, store)
		if err != nil {
			return nil, err
		}
		sights = append(sights, s)
	}
	return sights, nil
}

// inspectSound checks that no crash or fault leaves anything that looks like damage.
func (w *world) inspectSound() {
	if !w.created || w.failure() != nil {
		return
	}
	if err := w.inspect(w.mem.Clone(), "", false); err != nil {
		w.fail("with no damage: %v", err)
	}
}
