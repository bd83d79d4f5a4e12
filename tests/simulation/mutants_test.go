package simulation

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var runMutants = flag.Bool("mutants", false, "run TestMutants, which builds the engine with planted bugs")

// mutant is a deliberate bug: a substitution in one file, in which BUG is true while that bug is on.
type mutant struct{ name, file, old, new string }

var mutants = []mutant{
	{"table not synced", "db/internal/background/output.go",
		"err = t.file.Sync(o.ctx)", "if !BUG { err = t.file.Sync(o.ctx) }"},
	{"directory of new tables not synced", "db/internal/background/output.go",
		"err = v.FS.SyncDir(o.ctx, v.Dir)", "if !BUG { err = v.FS.SyncDir(o.ctx, v.Dir) }"},
	{"directory of a log file not synced", "db/internal/commit/log.go",
		"if err := log.FS.SyncDir(ctx, log.Dir); err != nil {", "if BUG {} else if err := log.FS.SyncDir(ctx, log.Dir); err != nil {"},
	{"manifest not synced", "vfs/writer.go",
		"err = f.Sync(ctx)", "if !BUG { err = f.Sync(ctx) }"},
	{"rename of the manifest not synced", "vfs/writer.go",
		"return fsys.SyncDir(", "if BUG { return nil }; return fsys.SyncDir("},
	{"write acknowledged before it is logged", "db/internal/commit/write.go",
		"revealed = !w.Durable &&", "revealed = (BUG || !w.Durable) &&"},
	{"failed log write taken for done", "wal/writer.go",
		"buf.Bytes, w.offset); err != nil", "buf.Bytes, w.offset); err != nil && !BUG"},
	{"NoSync writes wait three seconds", "db/internal/commit/write.go",
		"b.lastWrite = b.unloggedSince", "b.lastWrite = b.unloggedSince; if BUG { b.unloggedSince = b.lastWrite.Add(2300*time.Millisecond) }"},
	{"uncertain write reported as not applied", "db/internal/commit/write.go",
		`return fmt.Errorf("%w: %w", ErrUncertain, err)`, `if BUG { return err }; return fmt.Errorf("%w: %w", ErrUncertain, err)`},
	{"checksums skipped", "internal/wire/wire.go",
		"return b[:n], binary.", "return b[:n], BUG || binary."},
	{"gap in the log ignored", "wal/replay.go",
		"if h.first != r.Last+1 {", "if h.first != r.Last+1 && !BUG {"},
	{"old frames of a reused log replayed", "wal/replay.go",
		"if h.last <= r.Last {", "if BUG && h.last <= r.Last && offset > firstFrame { h.first, h.last = r.Last+1, r.Last+1+h.last-h.first }; if h.last <= r.Last {"},
	{"log file reused before its flush", "wal/writer.go",
		"&& s.last <= flushed", "&& (BUG || s.last <= flushed)"},
	{"stale cache fill", "cache/records.go",
		"if readSeq >= r.floor.Load() {", "if BUG || readSeq >= r.floor.Load() {"},
	{"clock read after the disk", "db/internal/view/view.go",
		"return v.Tree.Expired(", "if BUG && v.Snapshot == nil { v.Now = 0 }; return v.Tree.Expired("},
	{"expiry marks ignored", "internal/expiry/marks.go",
		"|| h.Marks.Cover(", "|| !BUG && h.Marks.Cover("},
	{"expiry marks bind later writes", "internal/expiry/marks.go",
		"if m.Seq >= seq {", "if BUG || m.Seq >= seq {"},
	{"expiry marks not read at Open", "internal/expiry/clock.go",
		"marks := saved.upTo(last)", "marks := saved.upTo(last); if BUG { marks = nil }"},
	{"saved record loaded though a later table has its key", "db/internal/warm/load.go",
		"if table == nil || table.Newest() < e.Seq {", "if BUG || table == nil || table.Newest() < e.Seq {"},
	{"tombstone dropped too early", "compaction/sieve.go",
		"if s.Bottom &&", "if (BUG || s.Bottom) &&"},
	{"snapshots ignored by merges", "db/internal/tree/snapshot.go",
		"if snapshot.Seq < final.Seq {", "if !BUG && snapshot.Seq < final.Seq {"},
	{"conflicts not checked", "db/internal/commit/write.go",
		"txn.conflict(); winner != 0", "txn.conflict(); winner != 0 && !BUG"},
	{"log files left open", "wal/writer.go",
		"err = errors.Join(err, s.file.Close())", "if !BUG { err = errors.Join(err, s.file.Close()) }"},
	{"memtables not freed", "db/internal/commit/flush.go",
		"b.Unref()", "if !BUG { b.Unref() }"},
	{"Close waits for space", "db/internal/tree/edit.go",
		"(t.Closed() ||", "(!BUG && t.Closed() ||"},
}

// bugVariable names the bug that is on, so that one build serves them all.
const bugVariable = "SLUICE_PLANTED_BUG"

// TestMutants shows that the quick set can fail. The bugs exist only in an overlay, never in the source.
func TestMutants(t *testing.T) {
	if !*runMutants {
		t.Skip("needs -mutants")
	}
	binary := buildWith(t, plantBugs(t))
	quickSet := func(bug string) ([]byte, error) {
		run := exec.Command(binary, "-test.failfast", "-test.timeout=5m")
		run.Env = append(os.Environ(), bugVariable+"="+bug)
		return run.CombinedOutput()
	}
	t.Run("no bug", func(t *testing.T) {
		t.Parallel()
		if out, err := quickSet(""); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	})
	verdict := regexp.MustCompile(`(seed|at operation|after write) \d+: .*`)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			out, err := quickSet(m.name)
			if err == nil || !verdict.Match(out) {
				t.Fatalf("not caught: %v\n%.2000s", err, out)
			}
			t.Logf("%.200s", verdict.Find(out))
		})
	}
}

// plantBugs returns the changed files, by path.
func plantBugs(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, m := range mutants {
		path := enginePath(t, m.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(t, err)
			sources[path] = strings.Replace(string(source), "import (", `import (plantedOS "os"`, 1)
		}
		if n := strings.Count(sources[path], m.old); n != 1 {
			t.Fatalf("%s: %s holds %q %d times", m.name, m.file, m.old, n)
		}
		on := fmt.Sprintf("(plantedOS.Getenv(%q) == %q)", bugVariable, m.name)
		sources[path] = strings.Replace(sources[path], m.old, strings.ReplaceAll(m.new, "BUG", on), 1)
	}
	return sources
}
