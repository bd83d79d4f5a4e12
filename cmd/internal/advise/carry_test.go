package advise

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/memfs"
)

// writeLoad is durable writes of new keys, offered at a fixed rate.
type writeLoad struct {
	writers, perSec, valueBytes int
	length                      time.Duration
}

// run returns the share of l that a store carries on an emulated volume with budget b, and what it asked of the volume.
func (l writeLoad) run(t *testing.T, b ratelimit.Budget) (carried float64, load Load) {
	const latency = 100 * time.Microsecond // lets one writer exceed gp3's baseline
	synctest.Test(t, func(t *testing.T) {
		volume := emulate.New(memfs.New(), emulate.Profile{BytesPerSec: b.BytesPerSec, IOPS: b.IOPS, ReadLatency: latency, WriteLatency: latency})
		s := rig.Create(t, nil, "/store", db.Options{FS: volume, Budget: b, MemoryBytes: 8 * rig.MiB, Compression: db.NoCompression})
		var next, done atomic.Int64
		start := time.Now()
		stop := rig.Repeat(l.writers, func(int, int) {
			n := next.Add(1)
			time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(l.perSec))))
			s.Is(s.Put(s.Ctx, rig.Value(uint64(n), 16), rig.Value(uint64(n), l.valueBytes)), nil)
			done.Add(1)
		})
		time.Sleep(l.length)
		carried, load = float64(done.Load())/l.length.Seconds()/float64(l.perSec), statsLoads(s.Stats(), "", l.length)[0]
		stop()
	})
	return carried, load
}

// demand returns what l asks of a volume that holds nothing back.
func (l writeLoad) demand(t *testing.T) Load {
	_, load := l.run(t, ratelimit.Budget{BytesPerSec: 500 * mib, IOPS: 16_000})
	return load
}

func (l writeLoad) wantCarried(t *testing.T, b ratelimit.Budget, want bool) {
	t.Helper()
	if carried, _ := l.run(t, b); carried > 0.98 != want {
		t.Errorf("%v carries %.3f of the load", b, carried)
	}
}

// A lone writer shares no log write with another, so it needs every operation that it was seen to use.
func TestAdvisedIOPSAreEnoughAndNeeded(t *testing.T) {
	l := writeLoad{writers: 1, perSec: 4000, valueBytes: 100, length: 3 * time.Second}
	b := Advise(l.demand(t), Options{Prices: DefaultPrices, Headroom: DefaultHeadroom}).GP3.Budget
	l.wantCarried(t, b, true)
	b.IOPS -= b.IOPS / 5
	l.wantCarried(t, b, false)
}

// These loads are far below gp3's baseline, so they get the bandwidth that a plan starts from.
func TestAdvisedBandwidthIsEnoughAndNeeded(t *testing.T) {
	advised := func(load Load) ratelimit.Budget {
		return ratelimit.Budget{BytesPerSec: int64(load.need(DefaultHeadroom).bytesPerSec), IOPS: baseIOPS}
	}
	l := writeLoad{writers: 8, perSec: 200, valueBytes: 32 * rig.KiB, length: 3 * time.Second}
	b := advised(l.demand(t))
	l.wantCarried(t, b, true)
	b.BytesPerSec -= b.BytesPerSec / 5
	l.wantCarried(t, b, false)

	// Once merges begin, less can do for a while: the store puts them off.
	l.length = 10 * time.Second
	load := l.demand(t)
	if load.IO.ReadBytes == 0 {
		t.Error("the longer load caused no merge")
	}
	l.wantCarried(t, advised(load), true)
}
