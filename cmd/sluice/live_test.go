package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// liveStore opens and serves the store in dir, until stop or the end of the test.
func liveStore(t *testing.T, dir string) (store *db.DB, stop func()) {
	t.Helper()
	store, err := db.Open(t.Context(), dir, db.Options{Create: true, Budget: ratelimit.Unlimited})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- admin.Serve(ctx, store) }()
	stop = sync.OnceFunc(func() {
		cancel()
		must(t, <-served)
		must(t, store.Close())
	})
	t.Cleanup(stop)
	for {
		if _, err := admin.Dial(t.Context(), dir); err == nil {
			return store, stop
		}
		select {
		case err := <-served:
			served <- nil
			t.Fatal(err)
		case <-time.After(time.Millisecond):
		}
	}
}

// fillWithOddities writes enough for several frames, and the keys and values that are easy to get wrong.
func fillWithOddities(t *testing.T, store *db.DB) {
	var b db.Batch
	for i := range 3000 {
		b.Put(fmt.Appendf(nil, "user:%05d", i), fmt.Appendf(nil, "%0*d", i%700, i))
	}
	b.Put(nil, []byte("of the empty key"))
	b.Put([]byte("empty"), nil)
	b.Put([]byte("\xff\x00"), []byte("\x00\xfe\n"))
	b.Put([]byte("large"), []byte(strings.Repeat("0123456789", 100_000)))
	b.PutUntil([]byte("token"), []byte("secret"), time.Date(2099, 1, 2, 3, 4, 5, 6, time.UTC))
	must(t, store.Apply(t.Context(), &b))
}

func TestLiveAndClosedStoresGiveTheSameAnswers(t *testing.T) {
	// The path is too long for a socket's address.
	dir := filepath.Join(t.TempDir(), strings.Repeat("long", 40), "store")
	store, stop := liveStore(t, dir)
	fillWithOddities(t, store)

	var lines [][]string
	for _, line := range []string{
		"get user:00042", "get empty", "get empty --json", "get large", "get token --json", "get ff00 --hex", "get missing",
		"scan", "scan --json", "scan --prefix user: --reverse --limit 7", "scan --keys-only --start l", "scan --prefix none",
		"export", "export --format binary", "export --format jsonl --prefix token",
		"check", "check --json --budget gp3 --memory 64MiB",
		"backup BACKUP", "backup BACKUP --json", "checkpoint /dev/null/x",
		"size", "size --prefix user:01 --json", "size --prefix none",
	} {
		words := strings.Fields(line)
		lines = append(lines, append([]string{words[0], dir}, words[1:]...))
	}
	answers := func() (all []outcome) {
		t.Chdir(t.TempDir()) // for BACKUP
		for _, args := range lines {
			all = append(all, sluice(t, "", args...))
		}
		return all
	}
	runs := func() []db.RunStats {
		var stats db.Stats
		must(t, json.Unmarshal([]byte(succeed(t, "", "stats", dir, "--json")), &stats))
		return stats.Tree.Runs
	}

	live, liveRuns := answers(), runs()
	if foreground := store.Stats().Volumes[0].IO.Foreground.ReadBytes; foreground != 0 {
		t.Errorf("the commands read %d bytes in the foreground", foreground)
	}
	stop()
	for i, closed := range answers() {
		if live[i] != closed {
			t.Errorf("%q:\nlive   %.300v\nclosed %.300v", lines[i], live[i], closed)
		}
		if wrong := lines[i][0] == "checkpoint" || lines[i][len(lines[i])-1] == "missing"; wrong != (closed.status == exitFailed) {
			t.Errorf("%q: %.300v", lines[i], closed)
		}
	}
	if closedRuns := runs(); len(liveRuns) == 0 || !reflect.DeepEqual(liveRuns, closedRuns) {
		t.Errorf("runs: live %v, closed %v", liveRuns, closedRuns)
	}
}

func TestCopiesOfALiveStore(t *testing.T) {
	t.Chdir(t.TempDir())
	store, _ := liveStore(t, "store")
	fillWithOddities(t, store)
	want := succeed(t, "", "scan", "store")

	succeed(t, "", "checkpoint", "store", "checkpoint")
	succeed(t, "", "backup", "store", "backup")
	succeed(t, "", "restore", "from-dir", "backup")
	succeed(t, succeed(t, "", "backup", "store", "-"), "restore", "from-stream", "-")
	must(t, store.Put(t.Context(), []byte("later"), nil))
	for _, copied := range []string{"checkpoint", "from-dir", "from-stream"} {
		if succeed(t, "", "scan", copied) != want {
			t.Errorf("%s differs from the store", copied)
		}
	}
	sluice(t, "", "checkpoint", "store", "checkpoint").wantError(t, exitFailed, "not empty")
}

func TestCommandsThatActOnALiveStore(t *testing.T) {
	dir := sampleStore(t)
	sluice(t, "", "budget", dir).wantError(t, exitFailed, "admin.Serve")
	sluice(t, "", "top", dir).wantError(t, exitFailed, "admin.Serve")
	if got := sluice(t, "", "advise", dir); got.status != exitDone || !strings.Contains(got.stderr, "no load") {
		t.Errorf("advise on a closed store: %v", got)
	}
	store, _ := liveStore(t, dir)

	succeed(t, "", "budget", dir, "250MiB/s,6000iops")
	if got := store.Stats().Volumes[0].IO.Budget; got.IOPS != 6000 || got.BytesPerSec != 250<<20 {
		t.Errorf("the budget is %v", got)
	}
	sluice(t, "", "budget", dir, "fast").wantError(t, exitUsage, "fast")
	sluice(t, "", "budget", dir, "").wantError(t, exitUsage, "empty")

	must(t, store.Put(t.Context(), []byte("a:1"), []byte("new")))
	sluice(t, "", "compact", dir, "--compression", "lz4").wantError(t, exitFailed, "open with compression zstd")
	succeed(t, "", "compact", dir, "--compression", "zstd")
	if runs := store.Stats().Tree.Runs; len(runs) != 1 || runs[0].Entries != 3 {
		t.Errorf("after compact: %v", runs)
	}
	for args, want := range map[string]string{"advise": dir, "budget": "250MiB/s,6000iops", "top --count 2 --interval 1ms": "foreground"} {
		if got := succeed(t, "", append(strings.Fields(args), dir)...); !strings.Contains(got, want) {
			t.Errorf("%s does not show %s:\n%s", args, want, got)
		}
	}
	sluice(t, "", "put", dir, "k", "v").wantError(t, exitFailed, "needs the store to itself")
}

func TestWithoutServeTheErrorSaysHowToGetIt(t *testing.T) {
	dir := sampleStore(t)
	store, err := db.Open(t.Context(), dir, db.Options{})
	must(t, err)
	defer func() { must(t, store.Close()) }()
	for _, command := range []string{"stats", "size", "scan", "export", "check", "compact", "advise", "top", "budget"} {
		sluice(t, "", command, dir).wantError(t, exitFailed, "admin.Serve")
	}
}

func TestLiveFlagLeavesAClosedStoreAlone(t *testing.T) {
	dir := sampleStore(t)
	lines := [][]string{{"check", dir}, {"export", dir}, {"compact", dir}, {"backup", dir, t.TempDir()}, {"backup", dir, "file://" + t.TempDir()}}
	for _, args := range lines {
		sluice(t, "", append(args, "--live")...).wantError(t, exitFailed, "needs a store that is running")
	}
	liveStore(t, dir)
	for _, args := range lines {
		succeed(t, "", append(args, "--live")...)
	}
}

func TestSizeOfARange(t *testing.T) {
	dir := t.TempDir()
	store, stop := liveStore(t, dir)
	fillWithOddities(t, store)
	stop()
	all, part := resultOf[sizeResult](t, "size", dir), resultOf[sizeResult](t, "size", dir, "--prefix", "user:01")
	if all.Keys != 3005 || part.Keys < 800 || part.Keys > 1200 || part.Bytes <= 0 || part.Bytes >= all.Bytes {
		t.Errorf("all 3,005 keys: %+v; 1,000 of them: %+v", all, part)
	}
	wantOutput(t, "About 0 keys in 0 B\n", "size", dir, "--start", "ff01", "--key-encoding", "hex")
	sluice(t, "", "size", dir, "--start", "b", "--end", "a").wantError(t, exitUsage, "sorts after")
}

func TestTopShowsRatesOverTheInterval(t *testing.T) {
	at := func(seconds int64) admin.Status {
		io := ratelimit.Stats{
			Effective:  ratelimit.Budget{IOPS: 3000, BytesPerSec: 100 << 20},
			Foreground: ratelimit.ClassStats{Ops: 1400 * seconds, IOPSWait: time.Duration(3*seconds) * time.Second},
			Compaction: ratelimit.ClassStats{Ops: 100 * seconds, ReadBytes: seconds * 25 << 20},
		}
		return admin.Status{Refusal: "disk is full", Stats: db.Stats{
			Uptime:  time.Duration(seconds) * time.Second,
			Volumes: []db.VolumeStats{{Dir: "/data", IO: io}},
			Reads:   db.ReadStats{Gets: 500 * seconds, PageCacheHits: 30 * seconds, BlockMiss: 10 * seconds},
		}}
	}
	for name, before := range map[string]admin.Status{"running": at(10), "reopened": at(100)} {
		got := activityBetween(before, at(12)).text()
		for _, want := range []string{
			"500 gets/s", " 50%\t1500/s of 3000/s", " 25%\t25 MiB/s of 100 MiB/s", "page cache 75%", "volume 25%",
			"foreground\t1400\t0 B/s\t0 B/s\t3.0\t0.0", "REFUSED: disk is full",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("%s: no %q in\n%s", name, want, got)
			}
		}
	}
}
