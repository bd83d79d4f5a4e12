package pressure

import (
	jsonv1 "encoding/json"
	"encoding/json/v2"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// situation is all that the policy is asked about.
type situation struct {
	Store
	Memtables
	Home, Data Volume
}

// usual is what each case changes: a settled 1 GB store on one roomy volume of 100 MiB a second.
func usual() situation {
	const mib = 1 << 20
	return situation{
		Store: Store{
			Tree: Tree{Runs: 1, Bytes: 1024 * mib, MergeRoomBytes: 100 * mib}, Recent: Activity{Measured: true},
			Processors: 2, MemoryBytes: 256 * mib, BallastBytes: 8 * mib, ManifestBytes: 64 << 10, ManifestRoomBytes: 128 << 10,
		},
		Memtables: Memtables{PoolLimitBytes: 256 * mib, Stores: 1},
		Home:      Volume{FreeBytes: 10_000 * mib, BytesPerSec: 100 * mib, IOPS: 3000, TakesTables: true, TakesLog: true},
	}
}

var mebibytes = regexp.MustCompile(`^([\d.]+)MiB$`)

// set applies a word such as Tree.Runs=50 or Home.FreeBytes=3MiB.
func (s *situation) set(word string) error {
	path, value, _ := strings.Cut(word, "=")
	if match := mebibytes.FindStringSubmatch(value); match != nil {
		n, _ := strconv.ParseFloat(match[1], 64)
		value = fmt.Sprint(int64(n * (1 << 20)))
	}
	names := strings.Split(path, ".")
	text := `{"` + strings.Join(names, `":{"`) + `":` + value + strings.Repeat("}", len(names))
	return json.Unmarshal([]byte(text), s, json.RejectUnknownMembers(true), jsonv1.FormatDurationAsNano(true))
}

// answers returns what the policy says, by the names that cases use.
func (s *situation) answers() map[string]string {
	s.Volumes = []Volume{s.Home}
	if s.Data.TakesTables {
		s.Volumes = append(s.Volumes, s.Data)
	}
	l := Decide(&s.Store)
	inMiB := func(bytes float64) string { return fmt.Sprintf("%.4gMiB", bytes/(1<<20)) }
	fit := func(kind Kind, bytes int64) string {
		return []string{Fits: "fit", WaitForMerge: "wait", NoSpace: "refused"}[l.Fit(Write{kind, bytes}, s.Memtables)]
	}
	answers := map[string]string{
		"rate": inMiB(l.Rate(s.Memtables)), "memtable": inMiB(float64(l.MemtableBytes(s.Memtables))),
		"values": fit(Values, 1000), "deletes": fit(Deletes, 100), "drops": fit(DropsTable, 100), "ingest": fit(Tables, 1<<30),
		"log": fmt.Sprint(l.Log.FileFits(1<<20, s.Home.FreeBytes)), "ballast": inMiB(float64(l.BallastBytes)),
		"spare": fmt.Sprint(l.SpareBandwidth), "urgent": fmt.Sprint(l.UsersWait),
		"step": inMiB(float64(l.StepBytes)), "runs": fmt.Sprint(l.WantedRuns), "parallel": fmt.Sprint(l.SideBySide),
	}
	if l.Rate(s.Memtables) == Unlimited {
		answers["rate"] = "unlimited"
	}
	return answers
}

func TestCases(t *testing.T) {
	text, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		name, body, _ := strings.Cut(test, "\n")
		given, wanted, _ := strings.Cut(body, "want ")
		s := usual()
		for word := range strings.FieldsSeq(given) {
			if err := s.set(word); err != nil {
				t.Fatalf("%s: %s: %v", name, word, err)
			}
		}
		answers := s.answers()
		for word := range strings.FieldsSeq(wanted) {
			if question, want, _ := strings.Cut(word, "="); answers[question] != want {
				t.Errorf("%s: want %s, got %q", name, word, answers[question])
			}
		}
	}
}
