package scenario

import (
	"math/rand/v2"
	"slices"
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

// onVolume runs test on virtual time, with a new store on an emulated volume.
func onVolume(t *testing.T, p emulate.Profile, opts db.Options, test func(*rig.Store, *emulate.FS)) {
	synctest.Test(t, func(t *testing.T) {
		volume := emulate.New(memfs.New(), p)
		opts.FS = volume
		test(rig.Create(t, nil, "/store", opts), volume)
	})
}

func TestBudgetFollowsTheVolume(t *testing.T) {
	const readers, dataBytes = 20, 16 * rig.MiB
	for name, c := range map[string]struct {
		limit      ratelimit.Budget
		window     time.Duration
		valueBytes int
		stated     bool
	}{
		"IOPS":                  {ratelimit.Budget{IOPS: 1000}, 100 * time.Millisecond, rig.KiB, false},
		"IOPS with long window": {ratelimit.Budget{IOPS: 1000}, time.Second, rig.KiB, false},
		"stated IOPS":           {ratelimit.Budget{IOPS: 1000}, 100 * time.Millisecond, rig.KiB, true},
		"bandwidth":             {ratelimit.Budget{BytesPerSec: 48e6}, 100 * time.Millisecond, 48 * rig.KiB, false},
	} {
		t.Run(name, func(t *testing.T) {
			full := emulate.Profile{IOPS: c.limit.IOPS, BytesPerSec: c.limit.BytesPerSec, Window: c.window, ReadLatency: 400 * time.Microsecond}
			half := full
			half.IOPS, half.BytesPerSec = full.IOPS/2, full.BytesPerSec/2
			opts := db.Options{MemoryBytes: 2 * rig.MiB}
			if c.stated {
				opts.Budget = c.limit
			}
			onVolume(t, emulate.Profile{}, opts, func(s *rig.Store, volume *emulate.FS) {
				keys := dataBytes / c.valueBytes
				s.Fill(0, keys, c.valueBytes)
				s.CompactAll()
				volume.SetProfile(full)
				defer rig.Repeat(readers, func(worker, round int) {
					_, err := s.Get(s.Ctx, rig.Key(int(rand.NewPCG(uint64(worker), uint64(round)).Uint64()%uint64(keys))))
					s.Is(err, nil)
				})()
				expectFollowed(s, volume, "the first limit", full)
				expectFollowed(s, volume, "a halving", half)
				expectFollowed(s, volume, "a doubling", full)
			})
		})
	}
}

// expectFollowed gives the volume profile p, which limits one resource, and the store half a minute to adapt.
func expectFollowed(s *rig.Store, volume *emulate.FS, change string, p emulate.Profile) {
	const (
		allowed       = 30 * time.Second
		judged        = 16 * time.Second // long enough to include one of the limiter's probes
		leastUsed     = 0.85
		mostThrottled = 0.003
	)
	share := func(ops, bytes int64) float64 {
		if p.IOPS > 0 {
			return float64(ops) / float64(p.IOPS)
		}
		return float64(bytes) / float64(p.BytesPerSec)
	}
	volume.SetProfile(p)
	took := rig.Time(func() {
		for start := time.Now(); time.Since(start) < allowed; time.Sleep(100 * time.Millisecond) {
			pace := s.Stats().Volumes[0].IO.Effective
			if paced := share(pace.IOPS, pace.BytesPerSec); paced > leastUsed && paced < 1 {
				return
			}
		}
		s.T.Fatalf("%s was not followed in %v: the pace is %v", change, allowed, s.Stats().Volumes[0].IO.Effective)
	})
	time.Sleep(2 * p.Window) // for the requests that the volume still holds
	before := volume.Stats()
	time.Sleep(judged)
	d := volume.Stats().Sub(before)
	used, throttled := share(d.BilledOps, d.ReadBytes+d.WriteBytes)/judged.Seconds(), float64(d.Throttled)/float64(d.Reads+d.Writes)
	s.T.Logf("%s took %v; then %.1f%% was used and %.2f%% throttled", change, took, 100*used, 100*throttled)
	s.Expect(used > leastUsed && throttled < mostThrottled, "%s was followed badly", change)
}

// slowestCall runs call on 20 clients for d, and returns the longest that one took.
// In virtual time a call costs no processor time, so each client pauses instead.
func slowestCall(d time.Duration, call func(client, round int)) time.Duration {
	slowest := make([]time.Duration, 20)
	stop := rig.Repeat(len(slowest), func(client, round int) {
		slowest[client] = max(slowest[client], rig.Time(func() { call(client, round) }))
		time.Sleep(200 * time.Microsecond)
	})
	time.Sleep(d)
	stop()
	return slices.Max(slowest)
}

func TestNoCallWaitsLongWhileTheBudgetIsLearned(t *testing.T) {
	const allowed = 250 * time.Millisecond
	value := rig.Value(1, 16*rig.KiB)
	key := func(n int64) []byte { return rig.Key(int(rand.NewPCG(uint64(n), 0).Uint64() % 1e8)) }
	for _, profile := range []string{"pl0"} {
		t.Run(profile, func(t *testing.T) {
			p, err := emulate.ParseProfile(profile)
			if err != nil {
				t.Fatal(err)
			}
			onVolume(t, p, db.Options{NoPageCache: true, Compression: db.NoCompression}, func(s *rig.Store, _ *emulate.FS) {
				var records atomic.Int64
				load := slowestCall(2*time.Second, func(int, int) {
					s.Is(s.NoSync().Put(s.Ctx, key(records.Add(1)), value), nil)
				})
				mixed := slowestCall(2*time.Second, func(client, round int) {
					random := rand.New(rand.NewPCG(uint64(client), uint64(round)))
					k := key(1 + random.Int64N(records.Load()))
					if random.IntN(2) == 0 {
						s.Is(s.NoSync().Put(s.Ctx, k, value), nil)
						return
					}
					_, err := s.Get(s.Ctx, k)
					s.Is(err, nil)
				})
				learned := s.Stats().Volumes[0].IO.Effective
				t.Logf("slowest call: %v in the load, %v in reads and updates; the pace is then %v", load, mixed, learned)
				s.Expect(learned.BytesPerSec > 0, "the bandwidth was not learned")
				s.Expect(max(load, mixed) < allowed, "a call took over %v", allowed)
			})
		})
	}
}
