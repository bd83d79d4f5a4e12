package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"time"

	"github.com/sluice/sluice/db"
)

const (
	// retryWindow is how long an event's id is remembered, so that a client may safely send it again.
	retryWindow  = 24 * time.Hour
	latestEvents = 20
	invoicePage  = 100
)

// The keys. A number is the 8 bytes that Append chooses.
const (
	totalsPrefix   = "total/"   // tenant: the units not yet billed, as a counter
	idsPrefix      = "id/"      // tenant/id: nothing, until retryWindow is over
	eventsPrefix   = "event/"   // tenant/number: an Event not yet billed
	invoicesPrefix = "invoice/" // number: an Invoice
)

func totalKey(tenant string) []byte  { return []byte(totalsPrefix + tenant) }
func eventsOf(tenant string) []byte  { return []byte(eventsPrefix + tenant + "/") }
func idKey(tenant, id string) []byte { return []byte(idsPrefix + tenant + "/" + id) }

// Event is one use.
type Event struct {
	ID    string `json:"id"`
	Units int64  `json:"units"`
}

// Usage is what a tenant has not been billed for.
type Usage struct {
	Units  int64   `json:"units"`
	Latest []Event `json:"latest"`
}

// Invoice bills a tenant. Its number is known once it has been committed.
type Invoice struct {
	Number uint64 `json:"number,string,omitempty"` // too large for JavaScript's numbers
	Tenant string `json:"tenant"`
	Units  int64  `json:"units"`
}

// Meter keeps usage in a store. A tenant's name may not contain a slash.
type Meter struct{ store *db.DB }

// Record counts an event once, however often it is sent. Add and Append read
// nothing, so a busy tenant's events do not conflict with each other.
func (m Meter) Record(ctx context.Context, tenant string, e Event) error {
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return m.update(ctx, func(txn *db.Txn) error {
		if repeated, err := txn.Has(ctx, idKey(tenant, e.ID)); err != nil || repeated {
			return err
		}
		return cmp.Or(
			txn.PutTTL(idKey(tenant, e.ID), nil, retryWindow),
			txn.Add(totalKey(tenant), e.Units),
			txn.Append(eventsOf(tenant), encoded),
		)
	})
}

// Bill turns a tenant's usage, if there is any, into an invoice.
func (m Meter) Bill(ctx context.Context, tenant string) (invoice Invoice, err error) {
	err = m.update(ctx, func(txn *db.Txn) error {
		units, err := readTotal(ctx, txn, tenant)
		if invoice = (Invoice{Tenant: tenant, Units: units}); err != nil || units == 0 {
			return err
		}
		encoded, err := json.Marshal(invoice)
		events := db.Prefix(eventsOf(tenant))
		return cmp.Or(err,
			txn.Delete(totalKey(tenant)),
			txn.DeleteRange(events.Start, events.End),
			txn.Append([]byte(invoicesPrefix), encoded),
		)
	})
	return invoice, err
}

// update runs fn until it has no conflict.
func (m Meter) update(ctx context.Context, fn func(*db.Txn) error) error {
	for {
		if err := m.store.Update(ctx, fn); !errors.Is(err, db.ErrConflict) {
			return err
		}
	}
}

// Usage reads from a snapshot, so that the total and the events agree.
func (m Meter) Usage(ctx context.Context, tenant string) (usage Usage, err error) {
	snapshot, err := m.store.Snapshot()
	if err != nil {
		return usage, err
	}
	defer func() { err = errors.Join(err, snapshot.Close()) }()
	if usage.Units, err = readTotal(ctx, snapshot, tenant); err != nil {
		return usage, err
	}
	latest := db.Prefix(eventsOf(tenant))
	latest.Reverse, latest.Limit = true, latestEvents
	usage.Latest, err = readAll(ctx, snapshot, latest, func(*Event, []byte) {})
	return usage, err
}

// InvoicesAfter returns the next invoices, and waits if there are none. A caller that passes the last number it got misses none.
func (m Meter) InvoicesAfter(ctx context.Context, number uint64) ([]Invoice, error) {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	rest := db.Prefix([]byte(invoicesPrefix))
	rest.Start = append(binary.BigEndian.AppendUint64(rest.Start, number), 0)
	changed, err := m.store.Watch(ctx, rest)
	if err != nil {
		return nil, err
	}
	rest.Limit = invoicePage
	for {
		invoices, err := readAll(ctx, m.store, rest, func(invoice *Invoice, key []byte) {
			invoice.Number = binary.BigEndian.Uint64(key[len(invoicesPrefix):])
		})
		if err != nil || len(invoices) > 0 {
			return invoices, err
		}
		<-changed // if it has closed, the next read says why
	}
}

func readTotal(ctx context.Context, r db.Reader, tenant string) (int64, error) {
	counter, err := r.Get(ctx, totalKey(tenant))
	if errors.Is(err, db.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return int64(binary.LittleEndian.Uint64(counter)), nil
}

// readAll decodes the values in span, and lets complete add what each key says.
func readAll[T Event | Invoice](ctx context.Context, r db.Reader, span db.Range, complete func(item *T, key []byte)) (items []T, _ error) {
	var malformed error
	err := r.Scan(ctx, span, func(key, value []byte) bool {
		var item T
		malformed = json.Unmarshal(value, &item)
		complete(&item, key)
		items = append(items, item)
		return malformed == nil
	})
	return items, cmp.Or(err, malformed)
}
