package simulation

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/db"
)

// hungAfter is far longer than any write of these worlds is paced for.
const hungAfter = 2 * time.Minute

// returns makes a call, and fails the world if it does not end by itself in time.
func (p *pressed) returns(doing string, within time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	err := call(ctx)
	if ctx.Err() != nil {
		p.fail("%s hangs for %v, while Err is %v", doing, within, p.store.Err())
	}
	return err
}

// resumes checks that values are taken again.
func (p *pressed) resumes(after string) {
	time.Sleep(time.Minute)
	p.must("a Put after "+after, p.returns("a Put", hungAfter, func(ctx context.Context) error { return p.store.Put(ctx, probeKey, noise) }))
}

// fillUp writes until the volumes are full, and then deletes its way out.
type fillUp struct {
	keySpace
	Way         way
	Writers     int
	Capacities  []int // in units: of the home volume, and of each data volume
	LogCapacity int   // of a log volume, if not 0
	ByRange     bool
}

func (f fillUp) prepare(p *pressed) {
	for i, units := range f.Capacities {
		if i > 0 {
			p.addVolume(false)
		}
		p.disks[i].SetCapacity(int64(units * p.unit))
	}
	if f.LogCapacity > 0 {
		p.addVolume(true).SetCapacity(int64(f.LogCapacity * p.unit))
	}
}

func (f fillUp) run(p *pressed) {
	const refusalsWhenFull = 5
	var refusals atomic.Int64
	g := p.newGroup()
	for range f.Writers {
		g.repeat("filling", func(_ context.Context, random *rand.Rand) error {
			err := p.returns("a write", hungAfter, func(ctx context.Context) error { return p.write(ctx, f.Way, f.keySpace, random) })
			if !errors.Is(err, db.ErrNoSpace) || errors.Is(err, db.ErrUncertain) {
				return err
			}
			time.Sleep(5 * time.Second) // a merge may be holding the space
			refusals.Add(1)
			return nil
		})
	}
	for refusals.Load() < int64(refusalsWhenFull*f.Writers) && p.failure() == nil {
		time.Sleep(time.Second)
	}
	g.stop()

	capacity := 0
	for _, units := range f.Capacities {
		capacity += units * p.unit
	}
	if held := p.store.Stats().Tree.TableBytes; held < int64(capacity/2) {
		p.fail("volumes of %d bytes are full with %d bytes of tables", capacity, held)
	}
	f.deleteHalf(p)
	p.resumes("deleting half")
}

func (f fillUp) deleteHalf(p *pressed) {
	var keys [][]byte
	p.must("scanning", p.store.Scan(context.Background(), db.Range{KeysOnly: true}, func(key, _ []byte) bool {
		keys = append(keys, bytes.Clone(key))
		return true
	}))
	if f.ByRange && p.failure() == nil {
		p.must("deleting a range", p.returns("a DeleteRange", hungAfter, func(ctx context.Context) error {
			return p.store.DeleteRange(ctx, nil, keys[len(keys)/2])
		}))
		return
	}
	for i := 0; i < len(keys) && p.failure() == nil; i += 2 {
		p.must("deleting", p.returns("a Delete", hungAfter, func(ctx context.Context) error { return p.store.Delete(ctx, keys[i]) }))
	}
}

// intruder is another program that takes every free byte of one volume for a while.
type intruder struct {
	Volumes, Filled int
	LastIsLog       bool
	Way             way
}

func (in intruder) prepare(p *pressed) {
	for i := 1; i < in.Volumes; i++ {
		p.addVolume(in.LastIsLog && i == in.Volumes-1)
	}
}

func (in intruder) run(p *pressed) {
	k := keySpace{20 * p.unit / 8000, 8000}
	p.fill(k)
	time.Sleep(time.Second + time.Duration(p.rand.IntN(3))*10*time.Second) // the store may fall idle

	// It keeps taking whatever the store frees.
	disk := p.disks[in.Filled]
	g := p.newGroup()
	g.repeat("intruding", func(context.Context, *rand.Rand) error {
		disk.SetCapacity(max(disk.Stats().UsedBytes, 1))
		time.Sleep(time.Second)
		return nil
	})
	p.tally.faults[fullDisk].Add(1)
	time.Sleep(time.Second)

	for n := 0; n < 40 && p.failure() == nil; n++ {
		err := p.returns("a write", 20*time.Second, func(ctx context.Context) error { return p.write(ctx, in.Way, k, p.rand) })
		switch {
		case in.Filled > 0: // the home volume has room for everything
			p.must("a write beside a full volume", err)
		case n == 0 && (!errors.Is(err, db.ErrNoSpace) || errors.Is(err, db.ErrUncertain) || !errors.Is(p.store.Err(), db.ErrNoSpace)):
			p.fail("with the home volume full a write gives %v, and Err %v", err, p.store.Err())
		}
		err = p.returns("a Delete", 20*time.Second, func(ctx context.Context) error { return p.store.Delete(ctx, k.key(p.rand)) })
		if n == 0 || !errors.Is(err, db.ErrNoSpace) {
			p.must("a Delete beside a full volume", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	g.stop()
	disk.SetCapacity(0)
	p.resumes("the other program has gone")
}
