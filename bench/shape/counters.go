package shape

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/ycsb"
)

// The published statistics of cluster 23 in Twitter's cache traces of March 2020, less
// the 3% of its requests that are of other kinds. A value is a counter and then text.
var countersShape = Shape{
	Name: "counters", About: "blind increments", dataset: "medium", itemBytes: counterKeyBytes + counterValueBytes,
	program: func(items int64) program { return &counters{items, make([]atomic.Uint32, items)} },
}

const (
	counterKeyBytes   = 35
	counterValueBytes = 224
)

type counters struct {
	items      int64
	increments []atomic.Uint32 // begun on each item, which its counter cannot exceed
}

func (p *counters) setKey(c *client, item int64) {
	c.key = hashedKey(c.key, "counter:", item, p.items, counterKeyBytes)
}

func (p *counters) fill(c *client, item int64) {
	p.setKey(c, item)
	value := c.valueOf(c.key, counterValueBytes)
	clear(value[:CounterBytes])
	c.put(value, time.Time{})
}

func (p *counters) step(c *client) (ycsb.Kind, error) {
	const gets, puts, increments = 36, 31, 30
	item := scatter(zipf(c.random.Float64(), 0.27, p.items), p.items)
	p.setKey(c, item)
	switch share := c.random.IntN(gets + puts + increments); {
	case share < gets:
		return ycsb.Read, p.get(c, item)
	case share < gets+puts:
		p.fill(c, item)
	default:
		p.increments[item].Add(1)
		c.batch.Add(c.key, 1)
	}
	return ycsb.Update, c.commit()
}

func (p *counters) get(c *client, item int64) error {
	value, err := c.get()
	if err != nil {
		return err
	}
	if err := c.check(c.key, value[min(CounterBytes, len(value)):], counterValueBytes-CounterBytes); err != nil {
		return err
	}
	if count, most := binary.LittleEndian.Uint64(value), p.increments[item].Load(); count > uint64(most) {
		return fmt.Errorf("%w: a counter of %d after %d increments", ycsb.ErrWrongData, count, most)
	}
	return nil
}
