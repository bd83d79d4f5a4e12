package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sluice/sluice/db"
)

// client makes one call at a time.
type client struct {
	*life
	owner
	ledger
	rand     *rand.Rand
	lastID   uint32
	timeline *timeline
	snapshot view
	backups  backups
}

// action is a kind of call.
type action struct {
	name   string
	weight int
	writes bool // so a full disk may refuse it
	run    func(*client, context.Context) error
}

var actions = []action{
	{"put", 60, true, (*client).put},
	{"delete", 12, true, (*client).delete},
	{"delete range", 5, true, (*client).deleteRange},
	{"add", 30, true, (*client).count},
	{"add to a lease", 10, true, (*client).addToLease},
	{"batch", 25, true, (*client).batch},
	{"oversized batch", 1, true, (*client).oversizedBatch},
	{"transaction", 8, true, (*client).transaction},
	{"begin and commit", 6, true, (*client).beginAndCommit},
	{"append", 12, true, (*client).appendAndWatch},
	{"follow", 6, false, (*client).follow},
	{"transfer", 14, true, (*client).transfer},
	{"ingest", 2, true, (*client).ingest},
	{"swell the manifest", 2, true, (*client).swellManifest},
	{"sync", 4, true, (*client).sync},
	{"compact", 2, true, (*client).compact},
	{"checkpoint", 1, true, (*client).checkpoint},
	{"backup", 2, true, (*client).backup},
	{"stream and restore", 1, true, (*client).streamAndRestore},
	{"image and restore", 1, true, (*client).restoreImage},
	{"check", 1, true, (*client).checkLive},
	{"set budget", 1, false, (*client).setBudget},
	{"read", 40, false, (*client).read},
	{"crowded read", 16, false, (*client).readCrowded},
	{"overtaken read", 2, true, (*client).overtakeRead},
	{"read at the last moment", 6, false, (*client).readBeforeExpiry},
	{"snapshot", 16, false, (*client).readSnapshot},
	{"estimate", 4, false, (*client).estimate},
	{"lingering iterator", 2, true, (*client).linger},
	{"peek", 20, false, (*client).peek},
	{"audit", 8, false, (*client).audit},
	{"audit in a transaction", 6, true, (*client).auditInTransaction},
	{"read every key", 8, false, (*client).readEveryKey},
	{"use the clock", 30, true, (*client).useClock},
	{"leases in a checkpoint", 2, true, (*client).checkLeasesInCheckpoint},
	{"idle", 3, false, (*client).idle},
}

// lottery holds each action as often as its weight.
var lottery = func() (all []action) {
	for _, a := range actions {
		for range a.weight {
			all = append(all, a)
		}
	}
	return all
}()

func (c *client) do(a action) {
	c.call(fmt.Sprint("client ", c.owner, " ", a.name), c.patience(c.rand), a.writes, func(ctx context.Context) error { return a.run(c, ctx) })
}

// slot favours a few keys, so that they are cached and contended.
func (c *client) slot() int { return c.rand.IntN(1 + c.rand.IntN(slots)) }

func (c *client) span() (from, to int) {
	if c.rand.IntN(4) == 0 {
		return 0, slots
	}
	from = c.rand.IntN(slots)
	return from, from + 1 + c.rand.IntN(slots-from)
}

func (c *client) newValue(slot, size int) change {
	c.lastID++
	return change{from: slot, to: slot + 1, record: record{id: c.lastID, size: int32(size)}}
}

func (c *client) size() int { return c.rand.IntN(1 + c.valueBytes>>c.rand.IntN(8)) }

func (c *client) expiring(ch change) change {
	if c.rand.IntN(6) == 0 && !*stalled && !c.clock.steps { // the model needs to know when a call reads the clock
		ch.deadline = time.Now().Add(time.Millisecond << c.rand.IntN(14)).UnixNano()
	}
	return ch
}

func (c *client) writer() (_ db.Writer, durable bool) {
	if c.rand.IntN(100) < c.noSyncPercent {
		return c.store.NoSync(), false
	}
	return c.store, true
}

// commit runs a call that makes changes, and enters its outcome in the ledger.
func (c *client) commit(ctx context.Context, changes []change, durable bool, call func() error) error {
	if c.uncertain == maxUncertain {
		return c.sync(ctx)
	}
	w := write{changes: changes, durable: durable, began: c.tick()}
	c.timeline.announce(c.possible, changes)
	if c.watched {
		c.watch()
	}
	err := call()
	w.ended, w.endedAt, w.uncertain = c.tick(), time.Now(), errors.Is(err, db.ErrUncertain)
	c.history.add("client %d wrote %v, durable %t: %v", c.owner, changes, durable, err)
	if err == nil || w.uncertain {
		c.add(w)
	}
	c.timeline.settle(c.possible)
	if err != nil {
		return err
	}
	if durable {
		c.secure(w.began)
	}
	return nil
}

func (c *client) put(ctx context.Context) error {
	w, durable := c.writer()
	ch := c.newValue(c.slot(), c.size())
	return c.commit(ctx, []change{ch}, durable, func() error { return w.Put(ctx, c.key(ch.from), c.encode(ch.from, ch.record)) })
}

func (c *client) delete(ctx context.Context) error {
	w, durable := c.writer()
	slot := c.slot()
	return c.commit(ctx, []change{{from: slot, to: slot + 1}}, durable, func() error { return w.Delete(ctx, c.key(slot)) })
}

func (c *client) deleteRange(ctx context.Context) error {
	w, durable := c.writer()
	from, to := c.span()
	return c.commit(ctx, []change{{from: from, to: to}}, durable, func() error { return w.DeleteRange(ctx, c.key(from), c.key(to)) })
}

func (c *client) mixture() (changes []change) {
	for range 1 + c.rand.IntN(8) {
		switch slot := c.rand.IntN(slots); c.rand.IntN(12) {
		case 0:
			changes = append(changes, change{from: slot, to: min(slot+2+c.rand.IntN(8), slots)})
		case 1, 2:
			changes = append(changes, change{from: slot, to: slot + 1})
		default:
			changes = append(changes, c.expiring(c.newValue(slot, c.size())))
		}
	}
	return changes
}

func (c *client) batch(ctx context.Context) error { return c.apply(ctx, c.mixture()) }

// oversizedBatch passes a twentieth of the memory with values that it mostly replaces, to keep the store small.
func (c *client) oversizedBatch(ctx context.Context) error {
	changes, slot := c.mixture(), c.slot()
	for size := int64(0); size < c.options.MemoryBytes/20<<c.rand.IntN(4); size += maxValueBytes / 4 {
		changes = append(changes, c.newValue(slot, maxValueBytes/4))
	}
	return c.apply(ctx, append(append(changes, c.newValue(slot, c.size())), c.mixture()...))
}

func (c *client) apply(ctx context.Context, changes []change) error {
	var b db.Batch
	for _, ch := range changes {
		switch {
		case ch.isAdd():
			b.Add(c.key(ch.from), ch.delta())
		case ch.id != 0:
			b.PutUntil(c.key(ch.from), c.encode(ch.from, ch.record), ch.expiry())
		case ch.to == ch.from+1:
			b.Delete(c.key(ch.from))
		default:
			b.DeleteRange(c.key(ch.from), c.key(ch.to))
		}
	}
	w, durable := c.writer()
	return c.commit(ctx, changes, durable, func() error { return w.Apply(ctx, &b) })
}

// errWithdrawn is what a client's own function returns to call off a transaction or an ingest.
var errWithdrawn = errors.New("withdrawn")

func (c *client) mayWithdraw() error {
	if c.rand.IntN(8) == 0 {
		return errWithdrawn
	}
	return nil
}

func (c *client) transaction(ctx context.Context) error {
	w, durable := c.writer()
	gone, put := c.slot(), c.newValue(c.slot(), c.size())
	changes := []change{{from: gone, to: gone + 1}, put}
	own := ledger{possible: c.possible}
	own.add(write{changes: changes})
	return c.commit(ctx, changes, durable, func() error {
		return w.Update(ctx, func(t *db.Txn) error {
			if err := errors.Join(t.Delete(c.key(gone)), t.Put(c.key(put.from), c.encode(put.from, put.record))); err != nil {
				return err
			}
			if err := c.look(ctx, c.ownView().frozenIn(t, own.possible)); err != nil {
				return err
			}
			return c.mayWithdraw()
		})
	})
}

func (c *client) ingest(ctx context.Context) error {
	var changes, values []change
	opts := db.IngestOptions{Unsorted: c.rand.IntN(2) == 0}
	if from, to := c.span(); c.rand.IntN(2) == 0 {
		changes, opts.Replace = []change{{from: from, to: to}}, &db.Range{Start: c.key(from), End: c.key(to)}
	}
	for slot := c.slot(); slot < slots; slot += 1 + c.rand.IntN(4) {
		at := slot
		if opts.Unsorted {
			at = c.rand.IntN(slots)
		}
		values = append(values, c.expiring(c.newValue(at, c.size())))
	}
	return c.commit(ctx, append(changes, values...), true, func() error {
		return c.store.Ingest(ctx, opts, func(in *db.Ingester) error {
			for _, ch := range values {
				if err := in.PutUntil(c.key(ch.from), c.encode(ch.from, ch.record), ch.expiry()); err != nil {
					return err
				}
			}
			return c.mayWithdraw()
		})
	})
}

// sync also settles the uncertain writes: after it, each is durable or will never be applied.
func (c *client) sync(ctx context.Context) error {
	began := c.tick()
	if err := c.store.Sync(ctx); err != nil {
		return err
	}
	if c.secure(began); c.uncertain == 0 {
		return nil
	}
	s, err := c.readAll(ctx, c.store)
	if err == nil {
		if err = s.check(c.possible); err == nil {
			c.reset(s.state)
		}
	}
	return err
}

func (o owner) readAll(ctx context.Context, r db.Reader) (*sight, error) {
	s := &sight{now: time.Now()}
	return s, s.scan(ctx, r, o, 0, slots, false)
}

func (c *client) compact(ctx context.Context) error {
	if from, to := c.span(); c.rand.IntN(2) == 0 {
		return c.store.Compact(ctx, c.key(from), c.key(to))
	}
	return c.store.Compact(ctx, nil, nil)
}

func (c *client) setBudget(context.Context) error { return c.store.SetBudget(pick(c.rand, budgets...)) }

// idle gives timers their turn: NoSync's second, expiry, merges and idle flushes.
func (c *client) idle(ctx context.Context) error {
	c.pause(ctx, 25*time.Millisecond<<c.rand.IntN(9))
	c.store.Stats()
	return nil
}

func (c *client) pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-c.disk.down:
	}
}
