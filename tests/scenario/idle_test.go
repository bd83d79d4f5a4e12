package scenario

import (
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/tests/scenario/rig"
)

// schedulings counts about one in eight of the times that any goroutine has been made to run.
func schedulings() (count uint64) {
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	for _, n := range sample[0].Value.Float64Histogram().Counts {
		count += n
	}
	return count
}

// allowedSchedulings leaves room for the runtime's own goroutines. A timer of five minutes exceeds it in a week.
const allowedSchedulings = 200

func sleepAWeek() (woken uint64) {
	before := schedulings()
	time.Sleep(7 * 24 * time.Hour)
	return schedulings() - before
}

func TestATimerShowsInTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer rig.Repeat(1, func(int, int) { time.Sleep(5 * time.Minute) })()
		if woken := sleepAWeek(); woken <= allowedSchedulings {
			t.Errorf("only %d schedulings were counted", woken)
		}
	})
}

func TestIdleStoreSleepsForAWeek(t *testing.T) {
	const memory = 2 * rig.MiB
	gp3 := ratelimit.Budget{BytesPerSec: 125 * rig.MiB, IOPS: 3000}
	use := func(s *rig.Store) {
		s.Fill(0, 1000, rig.KiB)
		s.Erase(rig.Key(10), rig.Key(20))
		s.Verify()
		readHot(s)
		s.Must(s.NoSync().Put(s.Ctx, rig.Key(0), s.Want[string(rig.Key(0))]))
	}
	for name, c := range map[string]struct {
		opts    db.Options
		pooled  bool
		prepare func(*rig.Store)
	}{
		"never used":  {prepare: func(*rig.Store) {}},
		"no budget":   {opts: db.Options{MemoryBytes: memory}, prepare: use},
		"a budget":    {opts: db.Options{MemoryBytes: memory, Budget: gp3}, prepare: use},
		"two volumes": {opts: db.Options{MemoryBytes: memory, LogVolume: db.Volume{Dir: "/log"}}, prepare: use},
		"local cache": {opts: db.Options{MemoryBytes: memory, LocalCache: db.LocalCache{Dir: "/cache", Bytes: 64 * rig.MiB}}, prepare: use},
		"pooled": {pooled: true, prepare: func(s *rig.Store) {
			use(s)
			use(rig.Create(s.T, s.Disk, "/neighbour", s.Opts))
		}},
		"read-only after a crash": {opts: db.Options{MemoryBytes: memory}, prepare: func(s *rig.Store) {
			use(s)
			s.Kill()
			s.Opts.ReadOnly = true
			s.Open()
		}},
		"open snapshot and watch": {opts: db.Options{MemoryBytes: memory}, prepare: func(s *rig.Store) {
			use(s)
			_, err := s.Snapshot()
			s.Must(err)
			_, err = s.Watch(s.Ctx, db.Range{})
			s.Must(err)
			use(s)
		}},
		"a deadline next month": {opts: db.Options{MemoryBytes: memory}, prepare: func(s *rig.Store) {
			var b db.Batch
			b.PutTTL(rig.Key(0), nil, 30*24*time.Hour)
			s.Must(s.Apply(s.Ctx, &b))
			s.Want[string(rig.Key(0))] = []byte{}
			s.Flush()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if c.pooled {
					c.opts.Pool = db.NewPool(gp3, 2*memory)
				}
				s := rig.New(t, c.opts)
				c.prepare(s)
				time.Sleep(5 * time.Minute) // for the work that the use has left
				before := s.Disk.Stats().Ops
				woken := sleepAWeek()
				ops := s.Disk.Stats().Ops - before
				t.Logf("%d schedulings and %d calls to the disk", woken, ops)
				s.Expect(woken <= allowedSchedulings && ops == 0, "the store did not sleep")
				s.Verify()
			})
		})
	}
}
