package simulation

import (
	"context"
	"reflect"
	"time"

	"github.com/sluice/sluice/internal/arena"
)

func (l *life) memory() *arena.Arena {
	return (*arena.Arena)(reflect.ValueOf(l.store).Elem().FieldByName("pool").Elem().FieldByName("arena").UnsafePointer())
}

// checkMemoryReturned covers the mappings of a closed store, since each is charged to its arena.
func (l *life) checkMemoryReturned() {
	if memory := l.memory(); memory.Room() != memory.Limit() {
		l.fail("%d bytes are still in use after Close", memory.Limit()-memory.Room())
	}
}

// crowdOut takes all of the store's memory until release, as the other stores of a pool may.
// The clients' keys are so few that their reads would otherwise never reach the disk.
func (l *life) crowdOut() (release func()) {
	memory := l.memory()
	memory.Reserve(memory.Limit())
	return func() { memory.Reserve(-memory.Limit()) }
}

func (c *client) readCrowded(ctx context.Context) error {
	defer c.crowdOut()()
	return c.read(ctx)
}

// overtakeRead rewrites and flushes a key while a read of it waits for the disk. What that read found must not stay in the cache.
func (c *client) overtakeRead(ctx context.Context) error {
	ch, done := c.newValue(c.slot(), c.size()), make(chan struct{})
	c.crowdOut()()
	go func() {
		defer close(done)
		_, _ = c.store.Get(ctx, c.key(ch.from)) // only what it leaves behind matters
	}()
	time.Sleep(time.Microsecond)
	err := c.commit(ctx, []change{ch}, false, func() error { return c.store.NoSync().Put(ctx, c.key(ch.from), c.encode(ch.from, ch.record)) })
	if err == nil {
		err = c.store.Compact(ctx, c.key(0), c.key(0))
	}
	if <-done; err != nil {
		return err
	}
	return c.checkGet(ctx, ch.from)
}
