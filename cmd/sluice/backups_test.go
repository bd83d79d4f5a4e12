package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/backups"
)

func resultOf[T any](t *testing.T, args ...string) (result T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(succeed(t, "", append(args, "--json")...)), &result))
	return result
}

// exerciseDestination takes a store through the life of its backups at url.
func exerciseDestination(t *testing.T, url string, largeValue []byte) {
	t.Chdir(t.TempDir())
	restores := 0
	wantRestored := func(want string, flags ...string) {
		t.Helper()
		restores++
		dir := fmt.Sprint("restored", restores)
		succeed(t, "", append([]string{"restore", dir, url}, flags...)...)
		if succeed(t, "", "scan", dir, "--hex") != want {
			t.Errorf("restoring with %q gave other contents", flags)
		}
	}
	wantOutput(t, "No backups\n", "backups", "list", url)
	sluice(t, "", "restore", "none", url).wantError(t, exitFailed, "no complete backup")

	store, stop := liveStore(t, "store")
	fillWithOddities(t, store)
	must(t, store.Put(t.Context(), []byte("blob"), largeValue))
	first, firstScan := resultOf[backups.Result](t, "backup", "store", url), succeed(t, "", "scan", "store", "--hex")
	stop()
	succeed(t, "", "put", "store", "later", "value")
	second, secondScan := resultOf[backups.Result](t, "backup", "store", url), succeed(t, "", "scan", "store", "--hex")
	if first.CopiedBytes != first.Bytes || second.Source != first.Source {
		t.Errorf("live %+v, then closed %+v", first, second)
	}
	if again := resultOf[backups.Result](t, "backup", "store", url); again.CopiedBytes != 0 {
		t.Errorf("with nothing new: %+v", again)
	}
	wantRestored(secondScan)
	wantRestored(firstScan, "--name", first.Name)
	wantRestored(firstScan, "--at", first.Time.Format(time.RFC3339Nano))
	wantOutput(t, "Verified "+first.Name+"\n", "backups", "verify", url, "--name", first.Name)

	succeed(t, "", "checkpoint", "store", "checkpoint")
	succeed(t, "", "delete", "checkpoint", "--all")
	ofCheckpoint := resultOf[backups.Result](t, "backup", "checkpoint", url)
	sluice(t, "", "restore", "none", url).wantError(t, exitFailed, "--source")
	succeed(t, "", "compact", "store")
	succeed(t, "", "backup", "store", url)
	if would := resultOf[[]backups.Backup](t, "backups", "prune", url, "--keep", "1", "--dry-run"); len(would) != 3 {
		t.Errorf("a dry run lists %v", would)
	}
	wantOutput(t, "Freed 0 files (0 B)\n", "backups", "prune", url, "--older-than", "1d")
	if pruned := resultOf[backups.Pruned](t, "backups", "prune", url, "--keep", "1"); len(pruned.Backups) != 3 || pruned.Files == 0 {
		t.Errorf("pruned %+v", pruned)
	}
	wantRestored(secondScan, "--source", first.Source)
	wantRestored("", "--source", ofCheckpoint.Source)
	succeed(t, "", "backups", "delete", url, ofCheckpoint.Name)
	wantRestored(secondScan)
}

func TestBackupsInADirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "orders")
	url := "file://" + dir
	exerciseDestination(t, url, nil)

	pieces, err := filepath.Glob(filepath.Join(dir, "pieces", "*"))
	must(t, err)
	must(t, os.Remove(pieces[0]))
	sluice(t, "", "backups", "verify", url).wantError(t, exitFailed, "is missing")
	sluice(t, "", "restore", "none", url).wantError(t, exitFailed, "is missing")
	if got := succeed(t, "", "backups", "list", url); !strings.Contains(got, "DAMAGED") {
		t.Error(got)
	}
}

func TestWrongUseOfBackups(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"backups prune file:///none":                   "keep",
		"backups prune file:///none --keep 0":          "at least 1",
		"backups prune file:///none --older-than 30":   "30d",
		"backups list ./plain":                         "not a URL",
		"restore new ./plain --at 1h":                  "needs a URL",
		"restore new file:///none --at yesterday":      "want a time",
		"restore new file:///none --at 1h --name x":    "name",
		"restore none://id:hunter22@bucket new":        "comes first",
		"restore new a none://id:hunter22@bucket":      "unexpected argument",
		"backup store a none://bucket?secret=hunter22": "unexpected argument",
	} {
		got := sluice(t, "", strings.Fields(line)...)
		if got.wantError(t, exitUsage, want); strings.Contains(got.stderr, "hunter22") {
			t.Errorf("%s shows the secret: %s", line, got.stderr)
		}
	}
}

func TestATimeFromTheListFindsItsBackup(t *testing.T) {
	made := time.Date(2027, 1, 4, 18, 0, 0, 900e6, time.Local)
	for _, text := range []string{made.UTC().Format(time.RFC3339), "2027-01-04 18:00", "2027-01-04T18:00:00"} {
		var at moment
		must(t, at.UnmarshalText([]byte(text)))
		if late := time.Time(at).Sub(made); late < 0 || late >= 100*time.Millisecond {
			t.Errorf("%s gave %v", text, time.Time(at))
		}
	}
}
