package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
)

// timeline tells other clients which states a client's keys may have had in this life.
type timeline struct {
	mu      sync.Mutex
	states  []state
	current int // the first that is still possible
}

// announce adds the states that a call, about to begin, may lead to.
func (t *timeline) announce(possible []state, changes []change) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, s := range possible {
		s.apply(changes)
		t.states = append(t.states, s)
	}
}

// settle rules out all but the possible states, for reads that begin later.
func (t *timeline) settle(possible []state) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current, t.states = len(t.states), append(t.states, possible...)
}

// fromNow returns a function for the states that have been possible since this call.
func (t *timeline) fromNow() func() []state {
	t.mu.Lock()
	defer t.mu.Unlock()
	first := t.current
	return func() []state {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.states[first:]
	}
}

func (c *client) peek(ctx context.Context) error {
	return c.peekAt(ctx, c.clients[c.rand.IntN(len(c.clients))])
}

// peekAt races with another client's writes. It must see that client's keys as they were at one moment.
func (c *client) peekAt(ctx context.Context, other *client) error {
	v := view{Reader: c.store, owner: other.owner, possible: other.timeline.fromNow()}
	if c.rand.IntN(4) == 0 {
		snapshot, err := c.store.Snapshot()
		if err != nil {
			return err
		}
		defer func() { _ = snapshot.Close() }() // it cannot fail
		v = v.frozenIn(snapshot, v.possible())
		c.pause(ctx, c.latency(c.rand))
	}
	return c.look(ctx, v)
}

// watch peeks at c's keys a few times, during the write that c is about to make and just after it.
func (c *client) watch() {
	watcher := &client{life: c.life, rand: rand.New(rand.NewPCG(c.rand.Uint64(), 0))}
	c.running.Go(func() {
		for range 6 {
			time.Sleep(c.latency(watcher.rand))
			watcher.call(fmt.Sprint("watcher of client ", c.owner), forever, false, func(ctx context.Context) error { return watcher.peekAt(ctx, c) })
		}
	})
}
