package simulation

import (
	"context"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/vfs/memfs"
)

// fault is a kind of trouble.
type fault int

const (
	noFault fault = iota
	powerCut
	kill
	failedCall // a sync that fails drops its data
	shortCall
	hungCall // it may land after its caller has left
	hungVolume
	fullDisk
	bitFlip
	faultKinds
)

var faultNames = [faultKinds]string{"", "power cuts", "kills", "failed calls", "short calls", "hung calls", "hung volumes", "full disks", "bit flips"}

// schedule chooses the fault for a life's nth operation.
type schedule func(n int, op memfs.Op) fault

// disk is the hostile disk during one life.
type disk struct {
	*memfs.FS
	world    *world
	schedule schedule
	down     chan struct{} // closed by a crash

	mu  sync.Mutex
	ops int
	condition
	lastCached memfs.Op        // the latest read or write of a table
	logs       map[string]bool // log files that have been filled with zeros, and so take frames
}

// condition is what the disk has done to this life so far.
type condition struct {
	crash       fault
	failed      bool      // a call has failed
	mustRefuse  bool      // it was a write or sync of the log or the manifest
	fills       int       // how often the disk has been full
	fullUntil   time.Time // zero if it is not full now
	closing     bool      // the store is closing, and must not count on space being freed
	allHungTill time.Time
	anyHungTill time.Time
	calmUntil   time.Time // zero until the first fault
}

func (d *disk) now() condition {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.condition
}

func (d *disk) hook(_ context.Context, op memfs.Op) memfs.Fault {
	d.mu.Lock()
	defer d.mu.Unlock()
	now, random := time.Now(), d.world.diskRand
	if !d.fullUntil.IsZero() && now.After(d.fullUntil) && !d.closing {
		d.fullUntil = time.Time{}
		d.SetCapacity(0)
		d.world.history.add("the disk has space again")
	}
	if op.Kind == memfs.OpSync && filepath.Ext(op.Path) == ".wal" {
		d.logs[op.Path] = true
	}
	frame := op.Kind == memfs.OpWrite && d.logs[op.Path]
	if frame {
		d.world.lastFrames = [2]memfs.Op{d.world.lastFrames[1], op}
	}
	d.disturbPageCache(op, random)
	kind := d.schedule(d.ops, op)
	if d.ops++; d.crash != noFault {
		kind = noFault
	}
	f := memfs.Fault{Delay: d.world.latency(random)}
	if kind != noFault {
		f.After = random.IntN(2) == 0
		d.strike(kind, op, &f, random)
	}
	if f.Err != nil {
		manifest := strings.HasPrefix(op.Path, filepath.Join(storeDir, "MANIFEST")) && (op.Kind == memfs.OpWrite || op.Kind == memfs.OpSync)
		d.failed, d.mustRefuse = true, d.mustRefuse || frame || manifest
	}
	if wait := d.allHungTill.Sub(now); wait > 0 {
		f.Delay, f.Late = f.Delay+wait, true
	}
	return f
}

func (d *disk) strike(kind fault, op memfs.Op, f *memfs.Fault, random *rand.Rand) {
	if kind == shortCall && op.Bytes == 0 {
		kind = failedCall
	}
	now, while := time.Now(), 125*time.Millisecond<<random.IntN(9)
	d.record(kind, op)
	switch kind {
	case powerCut, kill: // while the operation waits, or just after it
		if f.After {
			time.AfterFunc(f.Delay+1, func() { d.stop(kind) })
		} else {
			time.AfterFunc(f.Delay/2, func() { d.stop(kind) })
		}
		d.crash, f.After = kind, false
	case failedCall:
		f.Err = memfs.ErrInjected
	case shortCall: // at its longest, a write arrives whole but is not durable
		f.Err, f.ShortBytes = memfs.ErrInjected, min(1+random.IntN(op.Bytes*3/2), op.Bytes)
	case hungCall:
		f.Delay, f.Late = while, random.IntN(4) > 0
	case hungVolume:
		d.allHungTill = now.Add(while)
	case fullDisk:
		d.fills, d.fullUntil = d.fills+1, now.Add(while)
		d.SetCapacity(1 + d.Stats().UsedBytes + random.Int64N(1<<20)>>random.IntN(16))
	}
	if (kind == hungCall || kind == hungVolume) && now.Add(while).After(d.anyHungTill) {
		d.anyHungTill = now.Add(while)
	}
}

func (d *disk) record(kind fault, op memfs.Op) {
	d.world.count(kind)
	d.world.history.add("FAULT (%s) at %v", faultNames[kind], op)
	if d.calmUntil.IsZero() {
		d.calmUntil = time.Now()
	}
}

// crashNow strikes between operations.
func (d *disk) crashNow(kind fault) {
	d.mu.Lock()
	first := d.crash == noFault
	if first {
		d.crash = kind
		d.record(kind, memfs.Op{})
	}
	d.mu.Unlock()
	if first {
		d.stop(kind)
	}
	<-d.down
}

func (d *disk) stop(kind fault) {
	if kind == powerCut {
		d.world.mem = d.AfterPowerCut(d.world.cutSeed)
	} else {
		d.world.mem = d.AfterKill()
	}
	close(d.down)
}

// release ends the life's hold on the disk, and waits for a crash that is on its way.
func (d *disk) release() {
	d.SetHook(nil)
	if d.now().crash != noFault {
		<-d.down
	}
}
