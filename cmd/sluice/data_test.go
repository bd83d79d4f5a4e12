package main

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/cmd/internal/records"
	"github.com/sluice/sluice/db"
)

// succeed runs a command line that must work, and returns its output.
func succeed(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := sluice(t, stdin, args...)
	if got.status != exitDone {
		t.Fatalf("%q: status %d: %s", args, got.status, got.stderr)
	}
	return got.stdout
}

func wantOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := succeed(t, "", args...); got != want {
		t.Errorf("%q: got %q, want %q", args, got, want)
	}
}

const sampleScan = "a:1\tone\na:2\ttwo\nb:1\tthree\n"

func sampleStore(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "store")
	succeed(t, "key,value\nb:1,three\na:2,old\na:1,one\na:2,two\n", "import", dir, "-", "--create")
	return dir
}

// filesIn returns the contents of the files in dir, by name.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := make(map[string]string)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(data)
	}
	return files
}

func TestPutAndGet(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	sluice(t, "", "put", dir, "k", "v").wantError(t, exitFailed, "--create")
	sluice(t, "", "get", dir, "k").wantError(t, exitFailed, "no store")
	succeed(t, "", "put", dir, "k", "v", "--create")
	succeed(t, "\x00\xff\n", "put", dir, "ff", "--key-encoding", "hex", "--file", "-", "--create")
	wantOutput(t, "v", "get", dir, "k")
	wantOutput(t, "00ff0a\n", "get", dir, "ff", "--hex")
	wantOutput(t, `{"key_base64":"/w==","value_base64":"AP8K"}`+"\n", "get", dir, "/w==", "--base64", "--json")
	sluice(t, "", "get", dir, "nope").wantError(t, exitFailed, `"nope" not found`)
	sluice(t, "", "get", dir, "xyz", "--hex").wantError(t, exitUsage, "not hex")
	sluice(t, "", "put", dir, "k").wantError(t, exitUsage, "VALUE or --file")
	sluice(t, "", "put", dir, "k", "v", "--ttl", "0s").wantError(t, exitUsage, "--ttl")
}

func TestValuesDoNotGarbleATerminal(t *testing.T) {
	for value, want := range map[string]string{
		"two\nlines\n": "two\nlines\n",
		"é":            "é\n",
		"\x1b[2J":      `"\x1b[2J"` + "\n",
		"a\rb\xff":     `"a\rb\xff"` + "\n",
	} {
		var got strings.Builder
		if err := printValue(&got, []byte(value), asText, true); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v; want %q", value, got.String(), err, want)
		}
	}
}

func TestScanRanges(t *testing.T) {
	dir := sampleStore(t)
	wantOutput(t, sampleScan, "scan", dir)
	wantOutput(t, "a:2\n", "scan", dir, "--prefix", "a:", "--start", "a:2", "--end", "c", "--keys-only")
	wantOutput(t, `{"key":"b:1"}`+"\n"+`{"key":"a:2"}`+"\n", "scan", dir, "--reverse", "--limit", "2", "--keys-only", "--json")
	wantOutput(t, "", "scan", dir, "--prefix", "a:", "--start", "b")
	succeed(t, "", "put", dir, "", "x\ty")
	wantOutput(t, `""`+"\t"+`"x\ty"`+"\n", "scan", dir, "--limit", "1")
}

func TestDeleteTakesOnlyWhatWasNamed(t *testing.T) {
	dir := sampleStore(t)
	for _, args := range [][]string{{}, {"--prefix", ""}, {"--start", "a", "--end", ""}, {"a:1", "--all"}, {"--start", "b", "--end", "a"}} {
		sluice(t, "", append([]string{"delete", dir}, args...)...).wantError(t, exitUsage, "--")
	}
	succeed(t, "", "delete", dir, "a:1", "missing")
	succeed(t, "", "delete", dir, "--prefix", "b")
	wantOutput(t, "a:2\ttwo\n", "scan", dir)
	succeed(t, "", "delete", dir, "--all")
	wantOutput(t, "", "scan", dir)
}

func TestExportThenImportGivesTheSameStore(t *testing.T) {
	dir := sampleStore(t)
	for key, value := range map[string]string{"": "", "ff00": "0d0a", "3d31": "fbff"} {
		succeed(t, "", "put", dir, key, value, "--hex")
	}
	succeed(t, "", "put", dir, "soon", "=1+1", "--ttl", "1h")
	want := succeed(t, "", "scan", dir, "--json")
	if strings.Count(want, "\n") != 7 || strings.Count(want, "sluice_expires") != 1 {
		t.Fatalf("the store holds %s", want)
	}
	for _, format := range records.Formats {
		piped, filed, file := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "dump")
		succeed(t, succeed(t, "", "export", dir, "--format", string(format)), "import", piped, "-", "--create")
		wantOutput(t, want, "scan", piped, "--json")
		succeed(t, "", "export", dir, file, "--format", string(format))
		succeed(t, "", "import", filed, file, "--create")
		wantOutput(t, want, "scan", filed, "--json")
	}
}

func TestExportKeepsAnExistingFile(t *testing.T) {
	dir, out := sampleStore(t), t.TempDir()
	file := filepath.Join(out, "dump.tsv")
	wantOutput(t, "Exported 1 record (8 B)\n", "export", dir, file, "--prefix", "b")
	before := filesIn(t, out)
	sluice(t, "", "export", dir, file).wantError(t, exitFailed, "--force")
	if err := replaceFile(file, func(io.Writer) error { return io.ErrShortWrite }); err == nil || !maps.Equal(filesIn(t, out), before) {
		t.Errorf("failed exports returned %v and left %q", err, filesIn(t, out))
	}
	succeed(t, "", "export", dir, file, "--force")
	if got := filesIn(t, out)["dump.tsv"]; !strings.Contains(got, "a:1\tone") {
		t.Errorf("got %q", got)
	}
}

func TestFailedImportChangesNothing(t *testing.T) {
	const bad = "key,value\na:1,changed\nnew,1,2\n"
	dir := sampleStore(t)
	sluice(t, bad, "import", dir, "-", "--create").wantError(t, exitFailed, "line 3")
	sluice(t, "key,value\n"+strings.Repeat("k", 1<<17)+",v\n", "import", dir, "-").wantError(t, exitFailed, "line 2")
	wantOutput(t, sampleScan, "scan", dir)

	parent := t.TempDir()
	sluice(t, bad, "import", filepath.Join(parent, "a", "b"), "-", "--create", "--log-dir", filepath.Join(parent, "log")).
		wantError(t, exitFailed, "line 3")
	sluice(t, bad, "import", parent, "-", "--create").wantError(t, exitFailed, "line 3")
	if left := filesIn(t, parent); len(left) > 0 {
		t.Errorf("%d files were left", len(left))
	}
}

func TestInterruptEndsAnImportThatWaitsForInput(t *testing.T) {
	dir := sampleStore(t)
	ctx, interrupt := context.WithCancel(t.Context())
	stdin, typist := io.Pipe()
	defer func() { _ = typist.Close() }()
	go func() {
		_, _ = io.WriteString(typist, "key,value\nnew,1\n")
		interrupt()
	}()
	var stderr strings.Builder
	status := run(ctx, []string{"import", dir, "-"}, stdin, io.Discard, &stderr)
	outcome{status: status, stderr: stderr.String()}.wantError(t, exitFailed, "interrupted")
	wantOutput(t, sampleScan, "scan", dir)
}

func TestImportFlags(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "id;name\n61;caf\xe9\n", "import", dir, "-", "--create",
		"--key", "id", "--value", "name", "--charset", "windows-1252", "--key-encoding", "hex")
	wantOutput(t, "café", "get", dir, "a")
	sluice(t, "key,value\na,caf\xe9\n", "import", dir, "-", "--charset", "utf-8").wantError(t, exitFailed, "not UTF-8")
}

func TestReadCommandsChangeNoFile(t *testing.T) {
	dir := sampleStore(t)
	succeed(t, "", "put", dir, "k", "v")
	before := filesIn(t, dir)
	for _, args := range [][]string{{"get", dir, "k"}, {"scan", dir}, {"export", dir}, {"stats", dir}} {
		succeed(t, "", args...)
		if !maps.Equal(filesIn(t, dir), before) {
			t.Fatalf("%s changed the store's files", args[0])
		}
	}
}

func TestStoreInUse(t *testing.T) {
	dir := sampleStore(t)
	store, err := db.Open(t.Context(), dir, db.Options{})
	if err != nil {
		t.Fatal(err)
	}
	sluice(t, "", "get", dir, "k").wantError(t, exitFailed, "admin.Serve")
	sluice(t, "", "put", dir, "k", "v", "--create").wantError(t, exitFailed, "another process")
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, sampleScan, "scan", dir)
}

func TestExtraVolumes(t *testing.T) {
	dir, volumes := t.TempDir(), []string{"--log-dir", t.TempDir(), "--data-dir", t.TempDir(), "--data-budget", "gp3"}
	succeed(t, "", append([]string{"put", dir, "k", "v", "--create"}, volumes...)...)
	wantOutput(t, "v", append([]string{"get", dir, "k"}, volumes...)...)
	if got := succeed(t, "", append([]string{"stats", dir}, volumes...)...); strings.Count(got, "\nVolume") != 3 {
		t.Errorf("got %s", got)
	}
}

func TestCompactAndStats(t *testing.T) {
	dir := sampleStore(t)
	succeed(t, "", "delete", dir, "a:1")
	succeed(t, "", "compact", dir)
	var stats db.Stats
	if err := json.Unmarshal([]byte(succeed(t, "", "stats", dir, "--json")), &stats); err != nil {
		t.Fatal(err)
	}
	if runs := stats.Tree.Runs; len(runs) != 1 || runs[0].Entries != 2 {
		t.Errorf("got runs %+v, want one of two entries", runs)
	}
	if got := succeed(t, "", "stats", dir); strings.Count(got, "█") != runBarWidth {
		t.Errorf("got %s, want one full bar", got)
	}
}
