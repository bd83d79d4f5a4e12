package backups

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/wire"
)

const (
	recordMagic   = "SluiceR\n"
	recordVersion = 1
	// maxRecordBytes is far beyond any catalog. It keeps a damaged object from filling the memory.
	maxRecordBytes = 256 << 20

	nameTime = "20060102-150405" // UTC
)

// namePattern matches the name of a backup: its time, and an id.
var namePattern = regexp.MustCompile(`^([0-9]{8}-[0-9]{6})-([0-9a-f]{12})$`)

func newName(t time.Time) string {
	return fmt.Sprintf("%s-%012x", t.UTC().Format(nameTime), rand.Uint64N(1<<48))
}

// idOf and timeOf take a name that matches namePattern.
func idOf(name string) string { return name[len(nameTime)+1:] }

func timeOf(name string) time.Time {
	t, _ := time.Parse(nameTime, name[:len(nameTime)])
	return t
}

// record describes one backup.
type record struct {
	name    string
	time    time.Time
	source  string
	catalog *db.Catalog
}

func (r record) encode() []byte {
	b := wire.AppendInts([]byte(recordMagic), recordVersion)
	b = wire.AppendBytes(b, []byte(r.name))
	b = wire.AppendInts(b, r.time.UnixNano())
	b = wire.AppendBytes(b, []byte(r.source), r.catalog.Bytes())
	return wire.Seal(b, 0, 0)
}

func decodeRecord(name string, data []byte) (record, error) {
	d, err := wire.OpenFile("backup "+name, data, recordMagic, recordVersion)
	if found, ok := errors.AsType[*wire.Damage](err); ok {
		return record{}, damage{name, "its record: " + found.Detail}
	} else if err != nil {
		return record{}, err
	}
	r := record{name: string(d.Bytes()), time: time.Unix(0, d.Int()).UTC(), source: string(d.Bytes())}
	catalog := d.Bytes()
	switch {
	case d.Failed:
		return record{}, damage{name, "its record is malformed"}
	case r.name != name:
		return record{}, damage{name, "its record is another backup's"}
	}
	r.catalog, err = db.ParseCatalog(catalog)
	return r, err
}

// damage is to a backup, and matches db.ErrCorrupt.
type damage struct{ backup, detail string }

func (d damage) Error() string        { return fmt.Sprintf("backup %s is damaged: %s", d.backup, d.detail) }
func (d damage) Is(target error) bool { return target == db.ErrCorrupt }

// isUnreadable reports whether err is about a record's contents, and not about reaching it.
func isUnreadable(err error) bool {
	return errors.Is(err, db.ErrCorrupt) || errors.Is(err, db.ErrNewerFormat)
}

func (d *Destination) readRecord(ctx context.Context, folder, name string) (record, error) {
	var data []byte
	err := d.read(ctx, folder+name, func(r io.Reader) (err error) {
		data, err = io.ReadAll(io.LimitReader(r, maxRecordBytes))
		return err
	})
	if err != nil {
		return record{}, err
	}
	return decodeRecord(name, data)
}

// eachRecord calls visit, one call at a time, with each record in a folder or with why it is unreadable.
func (d *Destination) eachRecord(ctx context.Context, folder string, visit func(name string, r record, unreadable error)) error {
	objects, err := d.list(ctx, folder)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	return forEach(ctx, objects, parallelRequests, func(ctx context.Context, o object) error {
		if !namePattern.MatchString(o.name) {
			return nil
		}
		r, err := d.readRecord(ctx, folder, o.name)
		if isNotFound(err) {
			// Providers give that answer for other causes too, such as an archived object.
			if found, existsErr := d.exists(ctx, folder+o.name); existsErr == nil && !found {
				return nil // it was removed after the listing
			}
		}
		if err != nil && !isUnreadable(err) {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		visit(o.name, r, err)
		return nil
	})
}
