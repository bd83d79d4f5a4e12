package metrics_test

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/metrics"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs/memfs"
)

var metricName = regexp.MustCompile(`sluice_\w+`)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T) *db.DB {
	t.Helper()
	budget := ratelimit.Budget{BytesPerSec: 1 << 30, IOPS: 100_000}
	d, err := db.Open(t.Context(), "/store", db.Options{Create: true, FS: memfs.New(), Budget: budget})
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return d
}

// exposition returns the page that Prometheus would scrape.
func exposition(t *testing.T, collectors ...prometheus.Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collectors...)
	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest("GET", "/", nil))
	if page.Code != 200 {
		t.Fatal(page.Body)
	}
	return page.Body.String()
}

func wantLines(t *testing.T, page string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(page, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
}

func TestLint(t *testing.T) {
	problems, err := testutil.CollectAndLint(metrics.NewCollector("s", openStore(t)))
	must(t, err)
	for _, p := range problems {
		t.Errorf("%s: %s", p.Metric, p.Text)
	}
}

func TestTwoStoresInOneRegistry(t *testing.T) {
	busy, idle := openStore(t), openStore(t)
	must(t, busy.Put(t.Context(), []byte("k"), []byte("v")))
	must(t, idle.Close())
	wantLines(t, exposition(t, metrics.NewCollector("busy", busy), metrics.NewCollector("closed", idle)),
		`sluice_commits_total{store="busy"} 1`, `sluice_writable{store="busy"} 1`,
		`sluice_commits_total{store="closed"} 0`, `sluice_writable{store="closed"} 0`)
}

type fixedStats db.Stats

func (f fixedStats) Stats() db.Stats { return db.Stats(f) }
func (fixedStats) Err() error        { return nil }

func TestUnitsAndBuckets(t *testing.T) {
	var stats fixedStats
	stats.Volumes = []db.VolumeStats{{Dir: "a\xff", IO: ratelimit.Stats{
		Budget: ratelimit.Unlimited,
		Flush:  ratelimit.ClassStats{WriteBytes: 7, BandwidthWait: 1500 * time.Millisecond},
	}}}
	stats.Tree.Runs = []db.RunStats{{Tables: 2}, {Tables: 3}}
	stats.Reads.GetLatency = db.Histogram{Counts: [26]int64{0: 1, 10: 2, 25: 4}, Sum: 2 * time.Minute}
	page := exposition(t, metrics.NewCollector("s", stats))
	wantLines(t, page,
		"sluice_io_bytes_total{class=\"flush\",direction=\"write\",store=\"s\",volume=\"a\uFFFD\"} 7",
		"sluice_io_wait_seconds_total{cause=\"bandwidth\",class=\"flush\",store=\"s\",volume=\"a\uFFFD\"} 1.5",
		`sluice_runs{store="s"} 2`,
		`sluice_tables{store="s"} 5`,
		`sluice_get_duration_seconds_bucket{store="s",le="0.000512"} 1`,
		`sluice_get_duration_seconds_bucket{store="s",le="0.001024"} 3`,
		`sluice_get_duration_seconds_bucket{store="s",le="16.777216"} 3`,
		`sluice_get_duration_seconds_bucket{store="s",le="+Inf"} 7`,
		`sluice_get_duration_seconds_sum{store="s"} 120`)
	if strings.Contains(page, "sluice_budget_") {
		t.Error("an unlimited volume reports a budget")
	}
}

func TestEachTierIsCounted(t *testing.T) {
	stats := fixedStats{Reads: db.ReadStats{BlockHits: 1, PageCacheHits: 2, LocalCacheHits: 4, BlockMiss: 8}}
	wantLines(t, exposition(t, metrics.NewCollector("s", stats)),
		`sluice_block_reads_total{store="s",tier="memory"} 1`,
		`sluice_block_reads_total{store="s",tier="page_cache"} 2`,
		`sluice_block_reads_total{store="s",tier="local_disk"} 4`,
		`sluice_block_reads_total{store="s",tier="volume"} 8`,
		`sluice_cache_lookups_total{cache="block",result="miss",store="s"} 14`)
}

func TestDashboardNamesOnlyExportedMetrics(t *testing.T) {
	dashboard, err := os.ReadFile("dashboard.json")
	must(t, err)
	names := metricName.FindAllString(string(dashboard), -1)
	if !json.Valid(dashboard) || len(names) == 0 {
		t.Fatal("the dashboard is not JSON, or has no queries")
	}
	page := exposition(t, metrics.NewCollector("s", openStore(t)))
	for _, name := range names {
		if !strings.Contains(page, "\n"+name+"{") {
			t.Errorf("the dashboard queries %s, which is not exported", name)
		}
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	doc, err := os.ReadFile("../docs/metrics.md")
	must(t, err)
	for line := range strings.Lines(exposition(t, metrics.NewCollector("s", openStore(t)))) {
		if name := metricName.FindString(line); strings.HasPrefix(line, "# TYPE") && !strings.Contains(string(doc), "`"+name+"`") {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
}
