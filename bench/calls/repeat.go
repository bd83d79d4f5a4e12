package calls

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// rehearsalShare of a cell's time is spent on the same reads beforehand, untimed.
	rehearsalShare = 4
	// maxWarming ends the warming of a store that has been scaled beyond its memory.
	maxWarming = 3 * time.Second
	// writeTimes makes a write cell long enough to include flushes and merges.
	writeTimes = 2
	// deviceReadTimes makes a cell that reads from the volume span many of its refill windows.
	deviceReadTimes = 3
	settlePoll      = 10 * time.Millisecond
)

type counter = atomic.Int64

// An operation makes one call, and returns how many of the cell's units that was.
type operation func(*client) (int, error)

// errFinished ends a client's work before its time is up.
var errFinished = errors.New("finished")

// reading returns a call that repeats op on a warm store.
func reading(name, unit string, clients int, op operation) call {
	return call{name, unit, func(t *trial) error {
		if err := t.warmUp(); err != nil {
			return err
		}
		if _, err := repeat(t.newClients(clients, "rehearsal"), t.CellTime/rehearsalShare, op); err != nil {
			return err
		}
		team := t.newClients(clients, t.cell.Name)
		length := t.CellTime
		if t.plan.large {
			length *= deviceReadTimes
		}
		return t.timed(func() (int, error) { return repeat(team, length, op) })
	}}
}

// writing returns a call that repeats op and then syncs.
func writing(name, unit string, clients int, op operation) call {
	return call{name, unit, func(t *trial) error { return t.timeWrites(clients, op) }}
}

func (t *trial) timeWrites(clients int, op operation) error {
	// Earlier writes get a cell's time to finish their flushes and merges; the rest slows this cell.
	for start := time.Now(); t.store.busy() && time.Since(start) < t.CellTime; {
		time.Sleep(settlePoll)
	}
	team := t.newClients(clients, t.cell.Name)
	err := t.timed(func() (int, error) {
		ops, err := repeat(team, t.CellTime*writeTimes, op)
		return ops, errors.Join(err, t.store.sync())
	})
	if err != nil {
		return err
	}
	return team[0].verifyLastWrite()
}

func (t *trial) transactions() error {
	if err := t.warmUp(); err != nil {
		return err
	}
	return t.timeWrites(defaultClients, (*client).transact)
}

// repeat has every client call op at least once, and then until the time is up.
func repeat(team []*client, length time.Duration, op operation) (int, error) {
	var (
		stop     atomic.Bool
		total    counter
		running  sync.WaitGroup
		failures = make([]error, len(team))
	)
	defer time.AfterFunc(length, func() { stop.Store(true) }).Stop()
	for i, c := range team {
		running.Go(func() {
			var done, n int
			var err error
			for again := true; again; again = err == nil && !stop.Load() {
				n, err = op(c)
				done += n
			}
			total.Add(int64(done))
			if errors.Is(err, errFinished) {
				err = nil
			}
			failures[i] = errors.Join(err, c.close())
		})
	}
	running.Wait()
	return int(total.Load()), errors.Join(failures...)
}

// warmUp reads all of a small store in each way that an engine may cache apart:
// one long scan, short scans and Gets.
func (t *trial) warmUp() error {
	if t.warm || t.plan.large {
		return nil
	}
	t.warm = true
	team := t.newClients(defaultClients, "warming")
	if err := team[0].scan(0, t.data.count, span{}); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	var next counter
	step := team[0].shortScanLength()
	_, err := repeat(team, maxWarming, func(c *client) (int, error) {
		first := int(next.Add(int64(step))) - step
		if first >= t.data.count {
			return 0, errFinished
		}
		n := min(step, t.data.count-first)
		err := c.scan(first, n, span{limit: n})
		for i := 0; i < n && err == nil; i++ {
			err = c.getRecord(first + i)
		}
		return n, err
	})
	return err
}
