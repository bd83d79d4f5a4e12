package local

import (
	"context"
	"sync"

	"github.com/sluice/sluice/ratelimit"
)

// Client is one store's use of a Cache. A nil Client has nothing, and keeps nothing.
type Client struct {
	cache        *Cache
	usePageCache bool
	tables       map[uint64]bool // that it has claimed; under cache.mu

	ctx    context.Context // of loads
	cancel context.CancelFunc
	loads  sync.WaitGroup

	mu      sync.Mutex
	loading map[pageID]bool
}

// NewClient returns a client, which must be closed. With usePageCache, spare memory keeps what it reads.
func (c *Cache) NewClient(usePageCache bool) *Client {
	ctx, cancel := context.WithCancel(ratelimit.WithClass(context.Background(), ratelimit.Compaction))
	return &Client{cache: c, usePageCache: usePageCache, tables: map[uint64]bool{}, ctx: ctx, cancel: cancel, loading: map[pageID]bool{}}
}

// Close stops the loads. The store's pages stay, but are the first to give way to others.
func (c *Client) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.loads.Wait()
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	for table := range c.tables {
		c.cache.index.release(table)
	}
	c.tables = nil
}

// Claim says that the store has a table, until Forget or Close.
func (c *Client) Claim(table uint64) {
	if c == nil {
		return
	}
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	if c.tables != nil && !c.tables[table] {
		c.tables[table] = true
		c.cache.index.claim(table)
	}
}

// Forget frees the pages of a table that has been deleted, unless a copy of the store has it too.
func (c *Client) Forget(table uint64) {
	if c == nil {
		return
	}
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	if !c.tables[table] {
		return
	}
	delete(c.tables, table)
	x := c.cache.index
	x.release(table)
	if x.unclaimed[table] {
		x.dropTable(table)
	}
}
