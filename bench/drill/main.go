// Command drill measures, on real devices, the promises that the YCSB runs do not:
// power cuts, hangs, memory, start-up, bulk transfers, pools, learning and several volumes.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/ratelimit"
)

// drill is one run of one drill.
type drill struct {
	ctx    context.Context
	mounts []string
	dir    string // for stores, under the first mount
	device meter.Device
	budget ratelimit.Budget
	script string
	sluice string
	scale  float64
	count  int
	length time.Duration // of each trial of commits
}

var drills = []struct {
	use, about string
	mounts     int
	run        func(*drill)
}{
	{"cut DIR", "Cut the power under load, and look for every acknowledged write", 1, (*drill).cut},
	{"hang DIR", "Hang the volume for 30 seconds under callers with deadlines", 1, (*drill).hang},
	{"memory DIR", "Peak resident memory with a large store, tiny keys and huge values", 1, (*drill).memory},
	{"open DIR", "Time Open after a clean close and after a crash, at 1 and 10 GB", 1, (*drill).openTimes},
	{"bulk DIR", "Ingest, full scan, GetMany, and reads beside a backup", 1, (*drill).bulk},
	{"pool DIR", "64 stores in one pool, with merges and a backup", 1, (*drill).pool},
	{"learn DIR", "Reads with no budget given, against a stated one", 1, (*drill).learn},
	{"learn-load DIR", "The slowest call of Load and A while the budget is learned", 1, (*drill).learnUnderLoad},
	{"restart DIR", "Reads of a hot set in the seconds after a restart", 1, (*drill).restart},
	{"warmup DIR", "Reads of a cold store, Load and A, with the counts of the device beside Stats", 1, (*drill).warmUp},
	{"shortage DIR", "The default against NoPageCache, while the pages of the store keep being evicted", 1, (*drill).shortage},
	{"paged DIR", "Operations a Get straight after loading 20 million small keys with 16 MiB", 1, (*drill).paged},
	{"local DIR LOCAL-DIR", "Workload C with a local cache that holds half of the store, and all of it, and after a restart", 2, (*drill).localCache},
	{"live DIR", "The P99 of calls beside sluice check and sluice backup", 1, (*drill).live},
	{"backups DIR", "What backups of 2 GB upload, and their speed and that of a restore", 1, (*drill).backups},
	{"hot-key DIR", "Durable Updates, Puts and Adds of one key from 100 goroutines", 1, (*drill).hotKey},
	{"feed DIR", "A follower beside 100 appenders, and writes beside 1,000 idle watchers", 1, (*drill).feed},
	{"nosync DIR", "A NoSync writer alone, and beside a durable one", 1, (*drill).noSyncBesideDurable},
	{"fill DIR", "Fill the volume with incompressible values, and delete a way out", 1, (*drill).fill},
	{"scans DIR", "Short scans beside writers that saturate the volume", 1, (*drill).scansBesideWriters},
	{"amplification DIR", "Time, bytes written and runs of a Load, at 1, 6 and 12 GB", 1, (*drill).amplification},
	{"volumes DIR DIR DIR", "Reads on three volumes against one, and commits beside a merge", 3, (*drill).volumes},
}

func main() {
	if role := os.Getenv(childVariable); role != "" {
		runChild(role)
		return
	}
	d := &drill{ctx: context.Background()}
	root := &cobra.Command{Use: "drill", Short: "Measure Sluice's promises on a volume", SilenceUsage: true}
	budget := root.PersistentFlags().String("budget", "pl0", "each volume's budget")
	root.PersistentFlags().StringVar(&d.script, "volume", "volume/volume", "the emulated volume's script")
	root.PersistentFlags().IntVar(&d.count, "cuts", 200, "how many power cuts")
	root.PersistentFlags().StringVar(&d.sluice, "sluice", "sluice", "the sluice command, for live and backups")
	root.PersistentFlags().Float64Var(&d.scale, "scale", 1, "multiplies the size and length of paged, warmup, shortage, live and backups")
	root.PersistentFlags().DurationVar(&d.length, "trial", 3*time.Second, "how long each trial of hot-key, feed and nosync runs")
	for _, one := range drills {
		root.AddCommand(&cobra.Command{Use: one.use, Short: one.about, Args: cobra.ExactArgs(one.mounts), Run: func(_ *cobra.Command, mounts []string) {
			d.mounts, d.budget, d.device = mounts, get(ratelimit.Parse(*budget)), get(meter.FindDevice(mounts[0]))
			d.dir = get(os.MkdirTemp(mounts[0], "drill"))
			one.run(d)
			for _, mount := range mounts {
				must(os.RemoveAll(filepath.Join(mount, filepath.Base(d.dir))))
			}
		}})
	}
	if root.Execute() != nil {
		os.Exit(2)
	}
}

// must ends the drill, and leaves its files for a look.
func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "drill:", err)
		os.Exit(1)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}
