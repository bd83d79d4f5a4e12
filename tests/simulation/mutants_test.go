package simulation

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var runMutants = flag.Bool("mutants", false, "run TestMutants, which builds the engine with planted bugs")

// mutant is a deliberate bug: a substitution in one file, in which BUG is true while that bug is on.
type mutant struct{ name, file, old, new string }

var mutants = []mutant{
	{"table not synced", "db/internal/build/output.go",
		"err = t.file.Sync(o.ctx)", "if !BUG { err = t.file.Sync(o.ctx) }"},
	{"directory of new tables not synced", "db/internal/build/output.go",
		"err = v.FS.SyncDir(o.ctx, v.Dir)", "if !BUG { err = v.FS.SyncDir(o.ctx, v.Dir) }"},
	{"directory of a log file not synced", "db/internal/commit/logfiles.go",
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
		"b.unloggedSince = b.lastWrite", "b.unloggedSince = b.lastWrite; if BUG { b.unloggedSince = b.lastWrite.Add(2300*time.Millisecond) }"},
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
		"expired := isTombstone ||", "if BUG && v.Snapshot == nil { v.Now = 0 }; expired := isTombstone ||"},
	{"expiry marks ignored", "internal/expiry/marks.go",
		"func (marks Marks) Cover(seq keys.Seq, deadline int64) bool {", "func (marks Marks) Cover(seq keys.Seq, deadline int64) bool { if BUG { return false };"},
	{"expiry marks bind later writes", "internal/expiry/marks.go",
		"if m.Seq >= seq {", "if BUG || m.Seq >= seq {"},
	{"expiry marks not read at Open", "internal/expiry/clock.go",
		"marks := saved.upTo(last)", "marks := saved.upTo(last); if BUG { marks = nil }"},
	{"saved record loaded though a later table has its key", "db/internal/warm/load.go",
		"if table == nil || table.Newest() < e.Seq {", "if BUG || table == nil || table.Newest() < e.Seq {"},
	{"damage on the local disk taken for the store's", "sstable/localdisk.go",
		"return r.source.local != nil", "return !BUG && r.source.local != nil"},
	{"tombstone dropped too early", "compaction/retention.go",
		"if r.Bottom &&", "if (BUG || r.Bottom) &&"},
	{"snapshots ignored by merges", "db/internal/tree/snapshot.go",
		"if snapshot.Seq < final.Seq {", "if !BUG && snapshot.Seq < final.Seq {"},
	{"conflicts not checked", "db/internal/commit/write.go",
		"case w.Txn.conflicts() ||", "case !BUG && w.Txn.conflicts() ||"},
	{"a transaction's reads acknowledged early", "db/internal/commit/txn.go",
		"if newest == 0 {", "if BUG || newest == 0 {"},
	{"append numbers not saved", "db/internal/commit/append.go",
		"next := max(p.tree.Manifest().AppendLimit, ", "saved := p.tree.Manifest().AppendLimit; if BUG { saved = 0 }; next := max(saved, "},
	{"durable writes not signalled", "db/internal/commit/durable.go",
		"p.watchers.Signal(&h.record.written)", "if !BUG { p.watchers.Signal(&h.record.written) }"},
	{"log files left open", "wal/writer.go",
		"err = errors.Join(err, s.file.Close())", "if !BUG { err = errors.Join(err, s.file.Close()) }"},
	{"memtables not freed", "db/internal/commit/flush.go",
		"b.Unref()", "if !BUG { b.Unref() }"},
	{"Close waits for space", "db/internal/tree/apply.go",
		"if t.Closed() ||", "if !BUG && t.Closed() ||"},
	{"keys read that were trimmed off", "db/internal/tree/cursor.go",
		"return table.TrimmedBytes > 0 &&", "return !BUG && table.TrimmedBytes > 0 &&"},
}

// pressureMutants each undo one rule of pace or room. A bug may take several substitutions.
var pressureMutants = []mutant{
	{"large batches not paced", "db/internal/ingest/run.go",
		"return r.writes.PaceTables(", "if BUG { return nil }; return r.writes.PaceTables("},
	{"durable writes not paced", "db/internal/commit/admit.go",
		"waited, err := p.pace(ctx, size, oneWriter)", "if BUG && w.Durable { return nil }; waited, err := p.pace(ctx, size, oneWriter)"},
	{"small writes wait behind large ones", "db/internal/commit/pacer.go",
		"p.waiting.Set(r)", "if BUG { r.due = 0 }; p.waiting.Set(r)"},
	{"overdue writes wait behind reads", "db/internal/commit/overdue.go",
		"v.Limiter.SetOverdue(overdue)", "v.Limiter.SetOverdue(overdue && !BUG)"},
	{"ingests wait for room for their runs", "db/internal/ingest/ingest.go",
		"if len(in.runs) > 1 {", "if len(in.runs) > 1 && !BUG {"},
	{"ingests wait for room for their runs", "db/internal/background/review.go",
		"w.incomingRuns.Add(int64(n))", "if !BUG { w.incomingRuns.Add(int64(n)) }"},
	{"filters not in memory taken to match", "db/internal/build/shadows.go",
		"if maybe {", "if maybe || BUG && !known {"},
	{"progress of a failed merge kept", "db/internal/background/merge.go",
		"m.ReadBytes.Store(0)", "if !BUG { m.ReadBytes.Store(0) }"},
	{"log and tables take all of home", "db/internal/pressure/room.go",
		"r.decideBallast(s)\n	return r", "r.decideBallast(s); if BUG { clear(r.Keep); r.ValueBytes, r.BallastBytes, r.Log = free-reserve, 0, LogRoom{FileBytes: 1 << 18, MemtableBytes: 1 << 40} }; return r"},
	{"a full home volume goes unnoticed", "db/internal/pressure/room.go",
		"homeRoom < 0 {", "homeRoom < 0 && !BUG {"},
}

// stories names the known story that is to catch each of pressureMutants.
var stories = map[string]string{
	"large batches not paced":              "large batches",
	"durable writes not paced":             "many durable writers",
	"small writes wait behind large ones":  "many durable writers",
	"overdue writes wait behind reads":     "NoSync beside scans|log beside many Gets",
	"ingests wait for room for their runs": "ingest beside writers",
	"filters not in memory taken to match": "filters beyond memory",
	"progress of a failed merge kept":      "retried merges",
	"log and tables take all of home":      "small home volume",
	"a full home volume goes unnoticed":    "home filled by another",
}

// rareBug shows only in a longer run than the quick set.
const rareBug = "a transaction's reads acknowledged early"

// bugVariable names the bug that is on, so that one build serves them all.
const bugVariable = "SLUICE_PLANTED_BUG"

// TestMutants shows that the quick set can fail. The bugs exist only in an overlay, never in the source.
func TestMutants(t *testing.T) {
	if !*runMutants {
		t.Skip("needs -mutants")
	}
	binary := buildWith(t, plantBugs(t))
	quickSet := func(bug string) ([]byte, error) {
		tests := []string{"-test.skip=TestPressure"}
		if story, ok := stories[bug]; ok {
			tests = []string{"-test.run=TestPressure/(" + story + ")"}
		} else if bug == rareBug {
			tests = []string{"-test.run=TestSoak", "-seed=1", "-faults=50000"}
		}
		run := exec.Command(binary, append(tests, "-test.failfast", "-test.timeout=5m")...)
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
	for _, m := range slices.CompactFunc(slices.Concat(mutants, pressureMutants), func(a, b mutant) bool { return a.name == b.name }) {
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

var packageClause = regexp.MustCompile(`(?m)^package \w+$`)

// TestMutantsApply keeps the substitutions in step with the source, without building them.
func TestMutantsApply(t *testing.T) { plantBugs(t) }

// plantBugs returns the changed files, by path.
func plantBugs(t *testing.T) map[string]string {
	sources := map[string]string{}
	for _, m := range slices.Concat(mutants, pressureMutants) {
		path := enginePath(t, m.file)
		if sources[path] == "" {
			source, err := os.ReadFile(path)
			must(t, err)
			sources[path] = packageClause.ReplaceAllString(string(source), `$0; import plantedOS "os"`)
		}
		if n := strings.Count(sources[path], m.old); n != 1 {
			t.Errorf("%s: %s holds %q %d times", m.name, m.file, m.old, n)
		}
		on := fmt.Sprintf("(plantedOS.Getenv(%q) == %q)", bugVariable, m.name)
		sources[path] = strings.Replace(sources[path], m.old, strings.ReplaceAll(m.new, "BUG", on), 1)
	}
	return sources
}
