package expiry

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/internal/keys"
)

// markAhead is how far past a value's deadline its mark may reach. One mark then
// serves a scan for many values, and a reading that is years wrong is not saved.
const markAhead = time.Minute

type sourceKey struct{}

// WithSource returns a context under which a store that is opened takes the time
// from now, in place of the machine's clock. It is for tests.
func WithSource(ctx context.Context, now func() time.Time) context.Context {
	return context.WithValue(ctx, sourceKey{}, now)
}

// Clock is the machine's clock and one store's marks. It is safe for concurrent use.
type Clock struct {
	now     func() time.Time
	changed alarm.Bell

	mu   sync.Mutex            // orders changes to the two lists
	seen atomic.Pointer[Marks] // they cover what readers have found expired, and are saved
	all  atomic.Pointer[Marks] // they also cover what flushes and merges may have dropped
}

// NewClock returns the clock of a store that was saved with the given marks, and holds
// the writes up to last. A crash may have lost later ones, whose numbers will be used again.
func NewClock(ctx context.Context, saved Marks, last keys.Seq) *Clock {
	c := &Clock{now: time.Now, changed: alarm.NewBell()}
	if now, ok := ctx.Value(sourceKey{}).(func() time.Time); ok {
		c.now = now
	}
	marks := saved.upTo(last)
	c.seen.Store(&marks)
	c.all.Store(&marks)
	return c
}

// Horizon returns the present one.
func (c *Clock) Horizon() Horizon { return Horizon{c.now().UnixNano(), *c.all.Load()} }

// Expired reports whether e has expired for a reader of the writes up to last, who took h
// after that write was visible. If it has, it stays expired for every later reader.
func (c *Clock) Expired(e *keys.Entry, h Horizon, last keys.Seq) bool {
	if !h.Hides(e) {
		return false
	}
	deadline := e.Payload.Deadline()
	uncommitted := e.Seq > last // a transaction's own write
	if uncommitted || c.Seen().Cover(e.Seq, deadline) {
		return true
	}
	mark := Mark{e.Seq, deadline}
	if deadline <= h.Now {
		mark = Mark{last, deadline + min(h.Now-deadline, int64(markAhead))}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all.Store(new(c.all.Load().with(mark, h.Now))) // first, since other readers take Seen to imply it
	c.seen.Store(new(c.Seen().with(mark, h.Now)))
	c.changed.Ring()
	return true
}

// Reach notes that a flush or merge may drop what had expired at m. Otherwise a snapshot
// taken after a step back could see such a value, and lose it when the merge ends.
func (c *Clock) Reach(m Mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all.Store(new(c.all.Load().with(m, m.Time)))
}

// ReachedSince reports whether a value with this deadline, which h did not hide, may have expired since.
func (c *Clock) ReachedSince(h Horizon, deadline int64) bool {
	present := c.Horizon()
	return deadline <= present.Now || slices.ContainsFunc(present.Marks, func(m Mark) bool {
		return m.Time >= deadline && !h.Marks.Cover(m.Seq, m.Time)
	})
}

// Seen returns the marks to save with the store.
func (c *Clock) Seen() Marks { return *c.seen.Load() }

// Changed signals that Seen has changed.
func (c *Clock) Changed() <-chan struct{} { return c.changed }
