package backups

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/memfs"
)

const (
	budgetKeys       = 32 << 10
	budgetValueBytes = 4 << 10
)

func budgetKey(n int) []byte { return fmt.Appendf(nil, "%08d", n) }

// onVolume runs test on virtual time, with 128 MiB in a store on an emulated gp3 volume.
func onVolume(t *testing.T, test func(t *testing.T, store *db.DB, opts db.Options)) {
	if testing.Short() {
		t.Skip("it copies 128 MiB many times")
	}
	synctest.Test(t, func(t *testing.T) {
		profile, err := emulate.ParseProfile("gp3")
		must(t, err)
		opts := optionsOn(emulate.New(memfs.New(), profile))
		opts.Budget, opts.NoPageCache, opts.Compression = profile.Budget(), true, db.NoCompression
		creating := opts
		creating.Create, creating.MemoryBytes = true, db.DefaultMemoryBytes // for tables of the usual size
		store, err := db.Open(t.Context(), "/store", creating)
		must(t, err)
		value := make([]byte, budgetValueBytes)
		must(t, store.Ingest(t.Context(), db.IngestOptions{}, func(in *db.Ingester) (err error) {
			for n := 0; n < budgetKeys && err == nil; n++ {
				err = in.Put(budgetKey(n), value)
			}
			return err
		}))
		must(t, store.Close())

		opts.MemoryBytes = 16 << 20 // so that most reads reach the volume
		store, err = db.Open(t.Context(), "/store", opts)
		must(t, err)
		defer func() { must(t, store.Close()) }()
		test(t, store, opts)
	})
}

func TestTransfersUseTheBandwidth(t *testing.T) {
	onVolume(t, func(t *testing.T, store *db.DB, opts db.Options) {
		dest := newStorage().via(direct)
		var made Result
		wantBandwidth := func(name string, transfer func() error) {
			start := time.Now()
			must(t, transfer())
			share := float64(made.Bytes) / time.Since(start).Seconds() / float64(opts.Budget.BytesPerSec)
			t.Logf("%s: %.1f%% of the bandwidth", name, 100*share)
			if share < 0.9 {
				t.Errorf("the %s is too slow", name)
			}
		}
		wantBandwidth("backup", func() (err error) {
			made, err = dest.Backup(t.Context(), store, Options{})
			return err
		})
		wantBandwidth("restore", func() error { return dest.Restore(t.Context(), made.Name, "/restored", opts, Options{}) })
	})
}

var randomArrivals = flag.Bool("random-arrivals", false, "make reads at random moments, which misses the bound on their P99")

// p99 makes so many calls a second, for two seconds.
func p99(t *testing.T, perSecond int64, call func(key []byte) error) time.Duration {
	random := rand.New(rand.NewPCG(uint64(time.Now().UnixNano()), 1)) // virtual time repeats from run to run
	took := make([]time.Duration, 2*perSecond)
	var calls sync.WaitGroup
	for i := range took {
		gap := time.Second / time.Duration(perSecond)
		if *randomArrivals {
			gap = time.Duration(random.ExpFloat64() * float64(gap))
		}
		time.Sleep(gap)
		key := budgetKey(random.IntN(budgetKeys))
		calls.Go(func() {
			start := time.Now()
			if err := call(key); err != nil {
				t.Error(err)
			}
			took[i] = time.Since(start)
		})
	}
	calls.Wait()
	slices.Sort(took)
	return took[len(took)*99/100]
}

func TestReadsDoNotWaitForABackupOrACheck(t *testing.T) {
	onVolume(t, func(t *testing.T, store *db.DB, opts db.Options) {
		reads := func() time.Duration {
			return p99(t, opts.Budget.IOPS/2, func(key []byte) error {
				_, err := store.Get(t.Context(), key)
				return err
			})
		}
		reads() // to load the indexes
		alone := reads()
		jobs := map[string]func(context.Context) error{
			"backup": func(ctx context.Context) error {
				_, err := newStorage().via(direct).Backup(ctx, store, Options{})
				return err
			},
			"check": func(ctx context.Context) error {
				_, err := store.Check(ctx)
				return err
			},
		}
		for _, name := range []string{"backup", "check"} {
			ctx, stop := context.WithCancel(t.Context())
			var running sync.WaitGroup
			running.Go(func() {
				for ctx.Err() == nil {
					if err := jobs[name](ctx); err != nil && ctx.Err() == nil {
						t.Error(err)
						return
					}
				}
			})
			beside := reads()
			stop()
			running.Wait()
			t.Logf("P99: %v alone, %v beside a %s", alone, beside, name)
			if beside > alone*12/10 {
				t.Errorf("a %s slows reads", name)
			}
		}
	})
}
