package simulation

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/tests/simulation/stall"
)

var (
	withStalls = flag.Bool("stalls", false, "run TestStalls, which repeats TestSeeds and TestSoak on an engine that stalls between statements")
	stalled    = flag.Bool("stalled", false, "set by TestStalls: the engine takes time even where it does not wait")
)

var stalledPackages = []string{
	"db", "cache", "sstable", "wal", "internal/arena", "db/internal/background", "db/internal/backup", "db/internal/commit",
	"db/internal/build", "db/internal/ingest",
	"db/internal/memtable", "db/internal/recovery", "db/internal/tree", "db/internal/view", "db/internal/volume",
}

// stallSlack is more than the stalls of one call add up to.
func stallSlack() time.Duration {
	if *stalled {
		return time.Second
	}
	return 0
}

// TestStalls looks for races that are no data races: two steps that should have been one.
func TestStalls(t *testing.T) {
	if !*withStalls {
		t.Skip("needs -stalls")
	}
	sources, sites := map[string]string{}, 0
	for _, pkg := range stalledPackages {
		paths, _ := filepath.Glob(filepath.Join(enginePath(t, pkg), "*.go"))
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				sources[path] = addStalls(t, path, &sites)
			}
		}
	}
	if sites == 0 || sites > stall.MaxSites {
		t.Fatalf("the engine has %d statements", sites)
	}
	run := exec.Command(buildWith(t, sources), "-stalled", "-test.v", "-test.timeout=0", "-test.run=Seeds|Soak",
		fmt.Sprint("-seed=", *seedFlag), fmt.Sprint("-soak=", *soakTime), fmt.Sprint("-faults=", *soakFaults))
	run.Stdout, run.Stderr = t.Output(), t.Output()
	if err := run.Run(); err != nil {
		t.Fatal(err)
	}
}

// addStalls keeps the line numbers, so that stack traces still fit the source.
func addStalls(t *testing.T, path string, sites *int) string {
	source, err := os.ReadFile(path)
	must(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), path, source, 0)
	must(t, err)
	var starts []int
	for node := range ast.Preorder(file) {
		for _, statement := range statementsOf(node) {
			starts = append(starts, int(statement.Pos()-file.FileStart))
		}
	}
	slices.Sort(starts)
	var b strings.Builder
	done := int(file.Name.End() - file.FileStart)
	fmt.Fprintf(&b, "%s; import %q", source[:done], "github.com/sluice/sluice/tests/simulation/stall")
	for _, start := range starts {
		fmt.Fprintf(&b, "%sstall.Maybe(%d); ", source[done:start], *sites)
		done, *sites = start, *sites+1
	}
	fmt.Fprintf(&b, "%s\nvar _ stall.Lock\n", source[done:])
	if strings.Contains(b.String(), `"sync"`) {
		b.WriteString("var _ sync.Locker\n")
	}
	return strings.NewReplacer("sync.Mutex", "stall.Lock", "sync.RWMutex", "stall.Lock", "sync.Once", "stall.Once").Replace(b.String())
}

func statementsOf(node ast.Node) []ast.Stmt {
	switch node := node.(type) {
	case *ast.CaseClause:
		return node.Body
	case *ast.CommClause:
		return node.Body
	case *ast.BlockStmt:
		if len(node.List) > 0 && !isClause(node.List[0]) {
			return node.List
		}
	}
	return nil
}

func isClause(s ast.Stmt) bool {
	_, ofSwitch := s.(*ast.CaseClause)
	_, ofSelect := s.(*ast.CommClause)
	return ofSwitch || ofSelect
}
