package backups

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
)

// abandonedAfter is how long a backup may finish no upload before a prune takes it for dead.
// Safety does not rest on it, nor on any clock: such a backup finds out, and fails.
const abandonedAfter = 24 * time.Hour

// Policy says which backups Prune removes: those that both fields allow it to. The newest sound
// backup of each history always stays. With both zero, no backup is removed.
type Policy struct {
	// Keep spares this many of the newest backups in each history. Damaged ones do not count.
	Keep int
	// OlderThan spares the backups that are younger.
	OlderThan time.Duration
}

// Expired returns those of list, which is as List returns it, that p removes at the time now.
func (p Policy) Expired(list []Backup, now time.Time) []Backup {
	expired := []Backup{}
	if p == (Policy{}) {
		return expired
	}
	newerAndSound := map[history]int{}
	for _, b := range slices.Backward(list) {
		superseded := newerAndSound[b.history()] >= max(p.Keep, 1)
		young := p.OlderThan > 0 && now.Sub(b.Time) <= p.OlderThan
		if superseded && !young {
			expired = append(expired, b)
		}
		if b.Damage == "" {
			newerAndSound[b.history()]++
		}
	}
	slices.Reverse(expired)
	return expired
}

// Pruned says what Prune or Delete removed.
type Pruned struct {
	Backups []string `json:"backups"`
	Files   int      `json:"files"` // pieces that no other backup needed
	Bytes   int64    `json:"bytes"`
}

// Prune removes the backups that p does not spare, and every piece that no backup needs. It harms
// no other backup, not even one being written. If it is killed, the next one finishes its work.
// It deletes no piece while any record is unreadable, since that may need it: Delete that backup.
func (d *Destination) Prune(ctx context.Context, p Policy) (_ Pruned, err error) {
	defer redactError(&err)
	if p.Keep < 0 || p.OlderThan < 0 {
		return Pruned{}, errors.New("neither Keep nor OlderThan may be negative")
	}
	list, err := d.List(ctx)
	if err != nil {
		return Pruned{}, err
	}
	var names []string
	for _, b := range p.Expired(list, time.Now()) {
		names = append(names, b.Name)
	}
	return d.removeBackups(ctx, names)
}

// Delete is Prune for the named backups, whatever their state. A name that
// the destination does not hold gives db.ErrNoStore, and then none is removed.
func (d *Destination) Delete(ctx context.Context, names ...string) (_ Pruned, err error) {
	defer redactError(&err)
	var known []string
	for _, folder := range []string{pendingFolder, completeFolder} {
		objects, err := d.list(ctx, folder)
		if err != nil {
			return Pruned{}, err
		}
		for _, o := range objects {
			known = append(known, o.name)
		}
	}
	for _, name := range names {
		if !namePattern.MatchString(name) || !slices.Contains(known, name) {
			return Pruned{}, d.noBackupNamed(name)
		}
	}
	for _, name := range names {
		if err := d.remove(ctx, pendingFolder+name); err != nil {
			return Pruned{}, err
		}
	}
	return d.removeBackups(ctx, names)
}

func (d *Destination) removeBackups(ctx context.Context, names []string) (Pruned, error) {
	pruned := Pruned{Backups: []string{}}
	for _, name := range names {
		if err := d.remove(ctx, completeFolder+name); err != nil {
			return pruned, err
		}
		pruned.Backups = append(pruned.Backups, name)
	}
	deleted, err := d.collectGarbage(ctx)
	for _, c := range deleted {
		pruned.Files++
		pruned.Bytes += c.bytes
	}
	return pruned, err
}

// collectGarbage deletes the copies that no backup needs, in the steps of the package comment.
func (d *Destination) collectGarbage(ctx context.Context) (deleted []pieceCopy, err error) {
	inv, err := d.takeInventory(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.removeLeftovers(ctx, inv); err != nil {
		return nil, err
	}
	var garbage []pieceCopy
	for _, copies := range inv.copies {
		garbage = append(garbage, copies...)
	}
	if garbage, err = d.notNeeded(ctx, garbage); err != nil {
		return nil, err
	}
	err = forEach(ctx, garbage, parallelRequests, func(ctx context.Context, c pieceCopy) error {
		if c.condemned {
			return nil
		}
		return d.put(ctx, condemnedFolder+c.name, nil)
	})
	if err != nil {
		return nil, err
	}

	// A backup that has begun meanwhile may have listed the marks before they were there.
	if garbage, err = d.notNeeded(ctx, garbage); err != nil {
		return nil, err
	}
	err = forEach(ctx, garbage, parallelRequests, func(ctx context.Context, c pieceCopy) error {
		folders := []string{piecesFolder, condemnedFolder}
		if c.damaged {
			folders = append(folders, damagedFolder)
		}
		for _, folder := range folders {
			if err := d.remove(ctx, folder+c.name); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return garbage, nil
}

// notNeeded returns the copies whose pieces no record names.
func (d *Destination) notNeeded(ctx context.Context, copies []pieceCopy) ([]pieceCopy, error) {
	if len(copies) == 0 {
		return nil, nil
	}
	needed := map[string]bool{}
	var unknown error
	// In this order, because a backup writes its complete record before it removes the pending one.
	for _, folder := range []string{pendingFolder, completeFolder} {
		err := d.eachRecord(ctx, folder, func(name string, r record, unreadable error) {
			if unreadable != nil {
				unknown = fmt.Errorf("no space can be freed until backup %s is deleted, since what it needs is unknown: %w", name, unreadable)
				return
			}
			for _, p := range r.catalog.Pieces() {
				needed[p.Name] = true
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if unknown != nil {
		return nil, unknown
	}
	return slices.DeleteFunc(copies, func(c pieceCopy) bool { return needed[c.piece] }), nil
}

// tempPattern matches what the file:// driver adds to an object's name while it writes it.
var tempPattern = regexp.MustCompile(`\.[0-9a-f]+\.tmp$`)

// removeLeftovers removes what killed backups and prunes have left, apart from copies.
func (d *Destination) removeLeftovers(ctx context.Context, inv inventory) error {
	lastUpload := map[string]time.Time{} // by the backup's id
	for _, copies := range inv.copies {
		for _, c := range copies {
			if c.written.After(lastUpload[c.backupID]) {
				lastUpload[c.backupID] = c.written
			}
		}
	}
	isOld := func(t time.Time) bool { return time.Since(t) > abandonedAfter }

	keys := inv.staleMarks
	folders := []string{pendingFolder}
	if d.dir != "" {
		folders = append(folders, completeFolder, piecesFolder, condemnedFolder, damagedFolder)
	}
	for _, folder := range folders {
		objects, err := d.list(ctx, folder)
		if err != nil {
			return err
		}
		for _, o := range objects {
			isPending := folder == pendingFolder && namePattern.MatchString(o.name)
			abandoned := isPending && isOld(lastUpload[idOf(o.name)])
			if (abandoned || isTemporary(o.name)) && isOld(o.written) {
				keys = append(keys, folder+o.name)
			}
		}
	}
	return forEach(ctx, keys, parallelRequests, d.remove)
}

func isTemporary(name string) bool {
	final := tempPattern.ReplaceAllString(name, "")
	return final != name && (namePattern.MatchString(final) || copyPattern.MatchString(final))
}
