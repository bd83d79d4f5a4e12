package shape

import (
	"bytes"

	"github.com/sluice/sluice/ycsb"
)

// A service that meters usage; the design is our own. Under each tenant's prefix are a
// counter, the events by time, and an index from each event's identifier to its key.
var eventsShape = Shape{
	Name: "events", About: "usage metering", dataset: "medium", itemBytes: 35 + eventBytes + 35 + 35,
	program: func(items int64) program { return events{items} },
}

const (
	eventBytes     = 200
	eventsOfTenant = MinItems // when the store is filled
	latestEvents   = 20
)

type events struct{ items int64 }

func setTenantKey(c *client, tenant int64, kind string) {
	c.key = append(appendHex(c.key[:0], uint64(tenant)), kind...)
}

// record adds to the batch the three writes of an event. They read nothing, so
// one batch is a whole transaction, in every engine.
func (p events) record(c *client, tenant, time int64) {
	setTenantKey(c, tenant, "/c")
	c.batch.Add(c.key, 1)

	setTenantKey(c, tenant, "/e/")
	c.key = appendHex(c.key, uint64(time))
	c.put(c.valueOf(c.key, eventBytes), c.deadline)

	c.value = append(c.value[:0], c.key...)
	setTenantKey(c, tenant, "/i/")
	c.key = appendHex(c.key, hash(time))
	c.put(c.value, c.deadline)
}

func (p events) fill(c *client, item int64) { p.record(c, item/eventsOfTenant, item) }

func (p events) step(c *client) (ycsb.Kind, error) {
	tenants := p.items / eventsOfTenant
	tenant := scatter(zipf(c.random.Float64(), 1.1, tenants), tenants)
	if c.random.IntN(100) < 10 {
		return ycsb.Scan, p.latest(c, tenant)
	}
	p.record(c, tenant, p.items+c.request)
	return ycsb.Insert, c.batch.Commit(c.ctx, true)
}

func (p events) latest(c *client, tenant int64) error {
	setTenantKey(c, tenant, "/e/")
	var previous []byte
	records := scanCheck{check: func(key, value []byte) error {
		if !bytes.HasPrefix(key, c.key) || previous != nil && bytes.Compare(key, previous) >= 0 {
			return errWrongKey(key)
		}
		previous = append(previous[:0], key...)
		return c.check(key, value, eventBytes)
	}}
	return records.end(c.store.Last(c.ctx, c.key, latestEvents, records.yield), latestEvents)
}
