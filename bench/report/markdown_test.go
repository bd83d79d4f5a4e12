package report

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// trial has one phase for each rate, whose reads take a second divided by that rate.
func trial(family, name string, rates ...float64) result.Trial {
	t := result.Trial{Family: family, Engine: name}
	t.Settings = result.Settings{Device: meter.Emulated, Budget: ratelimit.Budget{BytesPerSec: 1000, IOPS: 100}}
	for i, rate := range rates {
		reads := ycsb.Latency{Count: int64(rate), P999: time.Duration(1e9 / rate)}
		t.Phases = append(t.Phases, result.Phase{
			Name: string(rune('A' + i)), Elapsed: time.Second,
			YCSB:   ycsb.Result{OpsPerSec: rate, Total: ycsb.Latency{Count: reads.Count}, Kinds: map[ycsb.Kind]ycsb.Latency{ycsb.Read: reads}},
			Device: meter.IO{Reads: 50, BilledOps: 50, ReadBytes: 400 * int64(i), Throttled: 1},
		})
	}
	return t
}

func TestTablesCompareWithTheBestPeerOfEachColumn(t *testing.T) {
	page := NewRun("standard", "About", []result.Trial{
		trial("Badger", "badger", 500),
		trial("Pebble", "pebble", 100, 100, 100),
		trial("RocksDB", "rocksdb", 10, 200, 4),
		trial("Sluice", "sluice", 250, 400, 80),
	}).Markdown("chart.svg")
	for _, want := range []string{
		"| Engine | A | B | C | Geometric mean |",
		"| sluice | 250 | **400** | 80 | **200** |\n| rocksdb | 10 | 200 | 4 | 20 |",
		"| badger | **500** |  |  |  |\n| *Sluice ÷ best peer* | 0.50× | 2.00× | 0.80× | 2.00× |",
		"| badger | **2.00 ms** |  |  |\n| *Sluice ÷ best peer* | 2.00× | 0.50× | 1.25× |",
		"| sluice | 2.00% | 2.00% | 2.00% |",    // throttled
		"| sluice | 50.00% | 50.00% | 80.00% |", // of IOPS, then of bandwidth
		"- All engines:",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("missing %q", want)
		}
	}
	if t.Failed() {
		t.Log(page)
	}
}

func TestUnlikeAndFailedTrialsAreFlagged(t *testing.T) {
	peer := trial("Pebble", "pebble", 100)
	peer.Settings.Records, peer.Error = 5, "disk full"
	page := NewRun("standard", "About", []result.Trial{peer, trial("Sluice", "sluice", 100)}).Markdown("chart.svg")
	if !strings.Contains(page, "different settings") || !strings.Contains(page, "**pebble failed**: `disk full`") {
		t.Error(page)
	}
}
