package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
)

const (
	feedPrefix = "feed/"
	// durableMark ends the value of an entry whose append was durable.
	durableMark = "!"
)

type feedEntry struct{ key, value string }

// feed is what readers have seen of the log to which all clients append.
type feed struct {
	mu      sync.Mutex
	entries []feedEntry // every later read in this life must begin with them
	durable int         // how many of them no crash may lose
	highest string      // key ever seen, even if a crash has lost it
}

func readFeed(ctx context.Context, r db.Reader, reverse bool) (entries []feedEntry, err error) {
	span := db.Prefix([]byte(feedPrefix))
	span.Reverse = reverse
	err = r.Scan(ctx, span, func(key, value []byte) bool {
		entries = append(entries, feedEntry{string(key), string(value)})
		return true
	})
	if reverse {
		slices.Reverse(entries)
	}
	return entries, err
}

func (f *feed) length() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.entries)
}

// check fails unless read has at least so many entries, agrees with what others saw, and adds only at the end.
func (f *feed) check(read []feedEntry, atLeast int) error {
	shared := min(len(read), len(f.entries))
	switch {
	case len(read) < atLeast:
		return violation(fmt.Sprintf("the feed has %d entries, not %d", len(read), atLeast))
	case !slices.Equal(read[:shared], f.entries[:shared]):
		return violation(fmt.Sprintf("the feed changed from %q to %q", f.entries, read))
	case len(read) > shared && read[shared].key <= f.highest:
		return violation(fmt.Sprintf("%q appeared behind %q", read[shared].key, f.highest))
	}
	return nil
}

// adopt makes read the feed. A durable entry is visible only once it is durable.
func (f *feed) adopt(read []feedEntry) {
	f.entries = read
	for i, e := range read {
		if f.highest = max(f.highest, e.key); strings.HasSuffix(e.value, durableMark) {
			f.durable = max(f.durable, i+1)
		}
	}
}

// survivors reads the feed of a store that was just opened.
func (f *feed) survivors(ctx context.Context, r db.Reader) ([]feedEntry, error) {
	read, err := readFeed(ctx, r, false)
	if err != nil {
		return nil, err
	}
	return read, f.check(read, f.durable)
}

func (c *client) follow(ctx context.Context) error {
	_, err := c.followFeed(ctx)
	return err
}

func (c *client) followFeed(ctx context.Context) ([]feedEntry, error) {
	f := &c.feed
	known := f.length()
	read, err := readFeed(ctx, c.store, c.rand.IntN(4) == 0)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err = f.check(read, known); err == nil && len(read) > len(f.entries) {
		f.adopt(read)
	}
	return read, err
}

// appendAndWatch appends an entry, which must then be signalled, and be in the feed once.
func (c *client) appendAndWatch(ctx context.Context) error {
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changed, err := c.store.Watch(ctx, db.Prefix([]byte(feedPrefix)))
	if err != nil {
		return err
	}
	w, durable := c.writer()
	began := c.tick()
	value := fmt.Sprint(began)
	if durable {
		value += durableMark
	}
	err = c.appendTo(ctx, w, []byte(value))
	if c.history.add("client %d appended %s: %v", c.owner, value, err); err != nil {
		return err
	}
	if durable {
		c.secure(began)
	}
	select {
	case <-changed:
	case <-time.After(time.Second + stallSlack()):
		return violation("an append was not signalled")
	}
	read, err := c.followFeed(ctx)
	if others := slices.DeleteFunc(slices.Clone(read), func(e feedEntry) bool { return e.value == value }); err == nil && len(others) != len(read)-1 {
		return violation(fmt.Sprintf("%s is in the feed %d times", value, len(read)-len(others)))
	}
	return err
}

func (c *client) appendTo(ctx context.Context, w db.Writer, value []byte) error {
	if c.rand.IntN(3) == 0 {
		return w.Update(ctx, func(t *db.Txn) error { return t.Append([]byte(feedPrefix), value) })
	}
	var b db.Batch
	b.Append([]byte(feedPrefix), value)
	if c.rand.IntN(8) == 0 { // so that it goes straight to tables
		b.Put([]byte("padding"), make([]byte, c.options.MemoryBytes/16))
		b.Delete([]byte("padding"))
	}
	return w.Apply(ctx, &b)
}
