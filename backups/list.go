package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/db"
)

// ErrAmbiguous means that a destination holds several histories, and none was chosen.
var ErrAmbiguous = errors.New("backups of several stores")

// Backup describes a complete backup. Those with the same Source and StoreID make one history.
type Backup struct {
	Name    string    `json:"name"`
	Time    time.Time `json:"time"` // it holds no write made later
	Source  string    `json:"source"`
	StoreID string    `json:"store_id"`
	Files   int       `json:"files"`
	Bytes   int64     `json:"bytes"` // shared with other backups or not
	// Damage says why the backup cannot be restored, as far as is known without reading its
	// pieces. If its record is unreadable, only Name and Time are set beside it.
	Damage string `json:"damage,omitempty"`
}

type history struct{ source, storeID string }

func (b Backup) history() history { return history{b.Source, b.StoreID} }
func (b Backup) unreadable() bool { return b.StoreID == "" }

func (r record) describe() Backup {
	b := Backup{Name: r.name, Time: r.time, Source: r.source, StoreID: r.catalog.StoreID()}
	for _, p := range r.catalog.Pieces() {
		b.Files++
		b.Bytes += p.Bytes
	}
	return b
}

// List returns the complete backups, oldest first. It reads each one's record, and no piece.
func (d *Destination) List(ctx context.Context) (_ []Backup, err error) {
	defer redactError(&err)
	list := []Backup{}
	pieces := map[string][]db.Piece{}
	err = d.eachRecord(ctx, completeFolder, func(name string, r record, unreadable error) {
		if unreadable != nil {
			list = append(list, Backup{Name: name, Time: timeOf(name), Damage: unreadable.Error()})
			return
		}
		list = append(list, r.describe())
		pieces[name] = r.catalog.Pieces()
	})
	if err != nil {
		return nil, err
	}
	inv, err := d.takeInventory(ctx) // after the records, so that it has all their pieces
	if err != nil {
		return nil, err
	}
	for i, b := range list {
		if lost := slices.IndexFunc(pieces[b.Name], func(p db.Piece) bool { return !inv.has(p) }); lost >= 0 {
			list[i].Damage = damage{b.Name, pieces[b.Name][lost].Name + " is missing or damaged"}.Error()
		}
	}
	slices.SortFunc(list, func(a, b Backup) int { return cmp.Or(a.Time.Compare(b.Time), strings.Compare(a.Name, b.Name)) })
	return list, nil
}

// Latest returns the last backup made no later than at, or the last of all if at is zero.
// It never passes over a damaged one. With none, the error matches db.ErrNoStore.
//
// source is the Source or the StoreID of a history, or both with a comma between them. It may be
// empty if the destination holds one history; otherwise the error matches ErrAmbiguous.
func (d *Destination) Latest(ctx context.Context, source string, at time.Time) (Backup, error) {
	list, err := d.List(ctx)
	if err != nil {
		return Backup{}, err
	}
	inTime := func(b Backup) bool { return at.IsZero() || !b.Time.After(at) }
	var latest Backup
	var histories []string
	for _, b := range list {
		if b.unreadable() || !b.belongsTo(source) {
			continue
		}
		if inTime(b) {
			latest = b
		}
		if label := b.Source + "," + b.StoreID; !slices.Contains(histories, label) {
			histories = append(histories, label)
		}
	}
	if len(histories) > 1 {
		return Backup{}, fmt.Errorf("%s holds %w: %q", d.name, ErrAmbiguous, histories)
	}
	for _, b := range list {
		// Of an unreadable backup, only the second in which it was made is known.
		mayBeLatest := b.Time.Add(time.Second).After(latest.Time) && inTime(b)
		if b.unreadable() && mayBeLatest {
			return Backup{}, fmt.Errorf("%w: %s; it may be the latest, so choose a backup by name", db.ErrCorrupt, b.Damage)
		}
	}
	if latest.Name == "" {
		return Backup{}, d.noBackup(source, at)
	}
	return latest, nil
}

func (b Backup) belongsTo(source string) bool {
	return slices.Contains([]string{"", b.Source, b.StoreID, b.Source + "," + b.StoreID}, source)
}

func (d *Destination) noBackup(source string, at time.Time) error {
	which := ""
	if source != "" {
		which += " of " + source
	}
	if !at.IsZero() {
		which += " from " + at.UTC().Format(time.RFC3339) + " or before"
	}
	return fmt.Errorf("%w: %s holds no complete backup%s", db.ErrNoStore, d.name, which)
}
