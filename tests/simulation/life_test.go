package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
)

const (
	// noSyncLoss is the promised "about a second".
	noSyncLoss = 1250 * time.Millisecond
	// cancelSlack is how long a call may outlast its context: a pause of the pacer, and one of an iterating client.
	cancelSlack = 20 * time.Millisecond
	// cleanupSlack is how much longer a cancelled Checkpoint or Restore may try to remove what it made.
	cleanupSlack = time.Second
	// noticeWithin is how long the store may take to notice a fault, or that one has passed.
	noticeWithin = 2 * time.Second
	// forever is a call's patience if its context never ends.
	forever = time.Duration(-1)
)

// ending is how a life ends, unless a crash comes first.
type ending int

const (
	closeWhenDone ending = iota
	closeAnyMoment
	cutWhenDone
	killWhenDone
	cutAtOnce // as soon as the store has shown what it holds
)

// plan describes a life.
type plan struct {
	schedule  schedule
	script    func(*client) []action
	ending    ending
	impatient bool // some contexts end early
	cold      bool // the clients start with empty caches
	watched   bool // readers race with each write
}

// life is one run of a process.
type life struct {
	*world
	plan
	disk    *disk
	store   *db.DB
	running sync.WaitGroup // the clients and their watchers
}

func (l *life) patience(random *rand.Rand) time.Duration {
	if l.impatient && random.IntN(4) == 0 {
		return time.Duration(random.Int64N(int64(time.Millisecond) << random.IntN(10)))
	}
	return forever
}

// call runs one use of the store, and checks that it returns in time and fails only with cause.
func (l *life) call(name string, patience time.Duration, writes bool, run func(context.Context) error) bool {
	ctx, began := context.Background(), time.Now()
	if patience != forever {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	err := run(ctx)
	slack := cancelSlack + stallSlack()
	if strings.HasSuffix(name, "checkpoint") || strings.HasSuffix(name, "restore") {
		slack += cleanupSlack
	}
	if took := time.Since(began); patience != forever && took > patience+slack {
		l.fail("%s returned %v after its context ended: %v", name, took-patience, err)
	}
	if err == nil {
		return true
	}
	l.history.add("%s: %v", name, err)
	_, broken := errors.AsType[violation](err)
	switch disk := l.disk.now(); {
	case broken, errors.Is(err, db.ErrCorrupt):
	case err == db.ErrConflict, err == errWithdrawn, disk.failed, disk.crash != noFault,
		ctx.Err() != nil && errors.Is(err, ctx.Err()),
		disk.closing && errors.Is(err, db.ErrClosed),
		disk.fills > 0 && writes && errors.Is(err, db.ErrNoSpace):
		return false
	}
	l.fail("%s: %v", name, err)
	return false
}

func (l *life) run() {
	l.history.add("OPEN")
	opts := l.options
	machine, stopLocalDisk := l.startLocalDisk()
	defer stopLocalDisk()
	opts.FS, opts.Create = machine, !l.created
	opts.Prefixes = pick(l.rand, prefixSettings...)
	afterAbandoned := l.openAbandoned
	opened := l.call("open", l.patience(l.rand), !l.created, func(ctx context.Context) (err error) {
		ctx = l.clock.context(ctx)
		l.store, err = db.Open(ctx, storeDir, opts)
		for errors.Is(err, db.ErrLocked) && l.openAbandoned { // it keeps the lock until its last write has landed
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			l.store, err = db.Open(ctx, storeDir, opts)
		}
		l.openAbandoned = err != nil && (l.openAbandoned || ctx.Err() != nil)
		return err
	})
	if !opened {
		if !l.openAbandoned {
			l.checkReleased()
		}
		return
	}
	l.created = true
	defer l.endLeases()
	if afterAbandoned { // a manifest write that failed meanwhile may have been the abandoned Open's
		l.disk.mu.Lock()
		l.disk.mustRefuse = false
		l.disk.mu.Unlock()
	}
	if !l.call("reading what survived", forever, false, l.recognize) {
		l.close()
		return
	}

	if l.cold {
		l.crowdOut()()
	}
	for _, c := range l.clients {
		l.running.Go(func() {
			for _, a := range l.script(c) {
				if l.disk.Crashed() || l.failure() != nil || errors.Is(l.store.Err(), db.ErrClosed) && c.rand.IntN(4) == 0 {
					return
				}
				c.do(a)
			}
		})
	}
	switch l.ending {
	case closeAnyMoment:
		time.Sleep(time.Duration(l.rand.Int64N(int64(time.Millisecond) << l.rand.IntN(10))))
	case closeWhenDone:
		l.running.Wait()
		l.checkHealth()
	case cutAtOnce:
		l.disk.crashNow(powerCut)
	case cutWhenDone, killWhenDone:
		l.running.Wait()
		time.Sleep(time.Duration(l.rand.Int64N(int64(2 * noSyncLoss))))
		l.disk.crashNow(map[ending]fault{cutWhenDone: powerCut, killWhenDone: kill}[l.ending])
	}
	closed := l.close(l.running.Wait)
	if closed {
		l.secure(l.tick())
		l.bank.durable = l.bank.seen
	} else if calm := l.disk.now().calmUntil; !calm.IsZero() {
		l.guarantee.olderThan = calm.Add(-noSyncLoss)
	}
}

// recognize checks what the store holds after Open, and makes it the clients' starting point.
func (l *life) recognize(ctx context.Context) error {
	found, err := l.survey(ctx, l.store)
	if err != nil {
		return err
	}
	for i, c := range l.clients {
		c.life, c.snapshot = l, view{}
		c.reset(found.sights[i].state)
		c.timeline = &timeline{states: []state{c.base}}
	}
	l.feed.adopt(found.feed)
	l.bank.seen, l.bank.durable, l.bank.replaced = found.serial, found.serial, map[int]bool{}
	return nil
}

// checkHealth checks that a failed log or manifest stops writes, and that a full disk does so only for a while.
func (l *life) checkHealth() {
	before := l.disk.now()
	if before.mustRefuse == (before.fills > 0) || before.crash != noFault || before.failed != before.mustRefuse {
		return
	}
	time.Sleep(max(time.Until(before.anyHungTill), time.Until(before.fullUntil), 0) + noticeWithin)
	if l.disk.now().fills != before.fills { // the store's time to notice starts again
		l.checkHealth()
		return
	}
	err := l.store.NoSync().Put(context.Background(), []byte("probe"), nil)
	after := l.disk.now()
	switch {
	case !after.anyHungTill.Equal(before.anyHungTill):
	case before.mustRefuse && err == nil:
		l.fail("writes go on after a failed write or sync of the log or the manifest")
	case before.fills > 0 && err != nil && !after.failed && after.crash == noFault && after.fullUntil.IsZero():
		l.fail("writes did not resume when the disk had space again: %v", err)
	}
}

// close reports whether the store claims that every write is durable.
func (l *life) close(waits ...func()) bool {
	l.history.add("CLOSE")
	l.disk.mu.Lock()
	l.disk.closing = true
	l.disk.mu.Unlock()
	l.call("shutdown", l.patience(l.rand), true, l.store.Shutdown)
	closed := l.call("close", forever, true, func(context.Context) error { return l.store.Close() })
	for _, wait := range waits {
		wait()
	}
	ctx := context.Background()
	_, getErr := l.store.Get(ctx, nil)
	_, snapshotErr := l.store.Snapshot()
	errs := []error{getErr, snapshotErr, l.store.Put(ctx, nil, nil), l.store.Sync(ctx), l.store.Compact(ctx, nil, nil), l.store.Err()}
	for _, c := range l.clients {
		if c.snapshot.Reader != nil {
			_, err := c.snapshot.Has(ctx, nil)
			errs = append(errs, err)
		}
	}
	for i, err := range errs {
		if !errors.Is(err, db.ErrClosed) {
			l.fail("call %d after Close returned %v", i, err)
		}
	}
	l.checkReleased()
	l.checkMemoryReturned()
	return closed
}

func (l *life) checkReleased() {
	time.Sleep(stallSlack())
	synctest.Wait()
	if s := l.disk.Stats(); s.OpenFiles > 0 || s.Locks > 0 {
		l.fail("%d files and %d locks are left open", s.OpenFiles, s.Locks)
	}
}

// contents is all that a store holds.
type contents struct {
	sights []*sight
	serial int
	feed   []feedEntry
}

// survey reads a store that was just opened, and checks that it holds a prefix of the commit order.
func (w *world) survey(ctx context.Context, store *db.DB) (found contents, _ error) {
	g := w.guarantee
	for _, c := range w.clients {
		s, err := c.readAll(ctx, store)
		if err != nil {
			return found, err
		}
		began, err := c.explain(s, w.guarantee)
		if err != nil {
			return found, fmt.Errorf("client %d: %w", c.owner, err)
		}
		found.sights, g.endedBefore = append(found.sights, s), max(g.endedBefore, began)
	}
	for i, c := range w.clients {
		if _, err := c.explain(found.sights[i], g); err != nil {
			return found, fmt.Errorf("client %d, given the later writes that others kept: %w", c.owner, err)
		}
	}
	var err error
	if found.feed, err = w.feed.survivors(ctx, store); err != nil {
		return found, err
	}
	books, err := readBank(ctx, store)
	if found.serial = books[serialKey]; err == nil && found.serial < w.bank.durable {
		err = violation(fmt.Sprintf("the bank's serial is %d, but %d was durable", found.serial, w.bank.durable))
	}
	return found, err
}
