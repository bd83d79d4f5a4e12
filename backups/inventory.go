package backups

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/sluice/sluice/db"
)

// copyPattern matches the name of a copy: its piece, the id of the backup that uploaded it, and a number.
var copyPattern = regexp.MustCompile(`^(.+-[0-9a-f]{16})\.([0-9a-f]{12})\.[0-9]+$`)

func copyName(piece, backupID string, upload int64) string {
	return fmt.Sprintf("%s.%s.%d", piece, backupID, upload)
}

// pieceCopy is an object that holds a piece. A piece has a second copy only if
// the first was marked, or if two backups uploaded it at once.
type pieceCopy struct {
	object
	piece, backupID    string
	condemned, damaged bool
}

// inventory is the copies in a destination.
type inventory struct {
	copies     map[string][]pieceCopy // by piece
	staleMarks []string               // the keys of marks whose copies are gone
}

// takeInventory lists the marks first: one that it misses was made later, or has outlived its copy.
func (d *Destination) takeInventory(ctx context.Context) (inventory, error) {
	marks := map[string]bool{}
	for _, folder := range []string{condemnedFolder, damagedFolder} {
		objects, err := d.list(ctx, folder)
		if err != nil {
			return inventory{}, err
		}
		for _, o := range objects {
			if copyPattern.MatchString(o.name) {
				marks[folder+o.name] = true
			}
		}
	}
	objects, err := d.list(ctx, piecesFolder)
	if err != nil {
		return inventory{}, err
	}
	inv := inventory{copies: map[string][]pieceCopy{}}
	for _, o := range objects {
		parts := copyPattern.FindStringSubmatch(o.name)
		if parts == nil {
			continue
		}
		c := pieceCopy{o, parts[1], parts[2], marks[condemnedFolder+o.name], marks[damagedFolder+o.name]}
		inv.copies[c.piece] = append(inv.copies[c.piece], c)
		delete(marks, condemnedFolder+o.name)
		delete(marks, damagedFolder+o.name)
	}
	for key := range marks {
		inv.staleMarks = append(inv.staleMarks, key)
	}
	return inv, nil
}

func (c pieceCopy) seemsSound(p db.Piece) bool { return c.bytes == p.Bytes && !c.damaged }

// has reports whether p seems restorable.
func (inv inventory) has(p db.Piece) bool {
	return slices.ContainsFunc(inv.copies[p.Name], func(c pieceCopy) bool { return c.seemsSound(p) })
}

// willKeep reports whether a new backup can rely on a copy of p.
func (inv inventory) willKeep(p db.Piece) bool {
	return slices.ContainsFunc(inv.copies[p.Name], func(c pieceCopy) bool { return c.seemsSound(p) && !c.condemned })
}

// bestFirst returns every copy of p, in the order to try them.
func (inv inventory) bestFirst(p db.Piece) []pieceCopy {
	rank := func(c pieceCopy) int {
		switch {
		case !c.seemsSound(p):
			return 2
		case c.condemned:
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(inv.copies[p.Name]), func(a, b pieceCopy) int { return rank(a) - rank(b) })
}
