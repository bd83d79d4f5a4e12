package layers

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sluice/sluice/"

// order lists every package, lowest first. One may import only those in earlier rows.
var order = [][]string{
	{"internal/memplan", "internal/striped"},
	{"internal/alarm", "internal/arena", "internal/keys", "internal/wire", "tests/layers", "tests/simulation/stall"},
	{"ratelimit", "internal/codec", "internal/expiry", "internal/prefix", "internal/rangedel"},
	{"vfs", "cache", "internal/batch", "internal/counter"},
	{"vfs/memfs", "vfs/emulate", "vfs/heapfs", "cache/local"},
	{"vfs/internal/vfstest"},
	{"sstable", "wal"},
	{"db/internal/manifest", "db/internal/memtable"},
	{"db/internal/volume", "compaction"},
	{"db/internal/tree", "db/internal/pressure"},
	{"db/internal/model", "db/internal/view", "db/internal/watch"},
	{"db/internal/build", "db/internal/warm"},
	{"db/internal/commit", "db/internal/recovery"},
	{"db/internal/background", "db/internal/backup"},
	{"db/internal/inspect", "db/internal/ingest"},
	{"db"},
	{"admin", "backups", "metrics", "raftstore", "ycsb/dataset", "cmd/internal/records", "cmd/internal/report", "tests/scenario", "tests/scenario/rig", "tests/simulation"},
	{"ycsb", "cmd/internal/probe"},
	{"ycsb/sluicestore"},
	{"cmd/internal/study"},
	{"cmd/internal/advise"},
	{"cmd/sluice", "examples/kubernetes/orders", "examples/metering", "examples/replicated"},
}

// engineLibraries is all that a program which imports only db builds.
var engineLibraries = []string{
	"github.com/cespare/xxhash", "github.com/dgraph-io/ristretto", "github.com/dgryski/go-farm", "github.com/dustin/go-humanize",
	"github.com/gofrs/flock", "github.com/klauspost/compress", "github.com/pierrec/lz4", "github.com/tidwall/btree", "golang.org/x/sy",
}

// testFileSystems fail or slow down on purpose.
var testFileSystems = []string{"vfs/memfs", "vfs/emulate"}

func row(pkg string) int {
	return slices.IndexFunc(order, func(row []string) bool { return slices.Contains(row, strings.TrimPrefix(pkg, module)) })
}

func isGround(pkg string) bool { return strings.HasPrefix(pkg, module+"internal/") }

// dependOnSources looks at every Go file, so that "go test" caches no result past a change to one.
// It does not see what a child process reads.
func dependOnSources(t *testing.T) {
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, args ...string) []string {
	dependOnSources(t)
	out, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

func TestImportsPointDown(t *testing.T) {
	for _, line := range list(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...") {
		names := strings.Fields(line)
		pkg := names[0]
		if row(pkg) < 0 {
			t.Errorf("%s has no place in the order", pkg)
		}
		for _, imported := range names[1:] {
			if strings.HasPrefix(imported, module) && row(imported) >= row(pkg) {
				t.Errorf("%s imports %s, which is not below it", pkg, imported)
			}
			if isGround(pkg) && strings.HasPrefix(imported, module) && !isGround(imported) {
				t.Errorf("%s imports %s, but internal/ is the ground and imports only itself", pkg, imported)
			}
			// alarm's descriptor is a timer.
			if imported == "os" && row(pkg) <= row("db") && pkg != module+"vfs" && pkg != module+"internal/alarm" {
				t.Errorf("%s imports os, but in the engine only vfs may touch files", pkg)
			}
		}
	}
}

func TestEmbeddingBuildsOnlyTheEngine(t *testing.T) {
	for _, pkg := range list(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+"db") {
		if !strings.HasPrefix(pkg, module) && !slices.ContainsFunc(engineLibraries, func(lib string) bool { return strings.HasPrefix(pkg, lib) }) {
			t.Errorf("db builds %s", pkg)
		}
		if slices.Contains(testFileSystems, strings.TrimPrefix(pkg, module)) {
			t.Errorf("db builds %s, which is for tests and measurements", pkg)
		}
	}
}
