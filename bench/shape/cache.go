package shape

import (
	"errors"
	"sync/atomic"

	"github.com/sluice/sluice/ycsb"
)

// The published statistics of cluster 14 in Twitter's cache traces of March 2020.
var cacheShape = Shape{
	Name: "cache", About: "deletes and expiry", dataset: "medium", itemBytes: cacheKeyBytes + cacheValueBytes,
	program: func(items int64) program { return &cache{items, make([]atomic.Bool, items)} },
}

const (
	cacheKeyBytes   = 96
	cacheValueBytes = 414
	cacheNamespace  = "cache:production:timeline:rendered:by-viewer:v2:"
)

type cache struct {
	items       int64
	everDeleted []atomic.Bool // only these may be missing
}

func (p *cache) setKey(c *client, item int64) {
	c.key = hashedKey(c.key, cacheNamespace, item, p.items, cacheKeyBytes)
}

func (p *cache) fill(c *client, item int64) {
	p.setKey(c, item)
	c.put(c.valueOf(c.key, cacheValueBytes), c.deadline)
}

func (p *cache) step(c *client) (ycsb.Kind, error) {
	item := scatter(zipf(c.random.Float64(), 1.30, p.items), p.items)
	p.setKey(c, item)
	switch percent := c.random.IntN(100); {
	case percent < 65:
		err := c.getChecked(cacheValueBytes)
		if errors.Is(err, ycsb.ErrNotFound) && p.everDeleted[item].Load() {
			err = nil
		}
		return ycsb.Read, err
	case percent < 65+22:
		p.everDeleted[item].Store(true)
		c.batch.Delete(c.key)
	default:
		p.fill(c, item)
	}
	return ycsb.Update, c.commit()
}
