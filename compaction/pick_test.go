package compaction

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func parseSpan(s string) keys.Span {
	start, end, _ := strings.Cut(s, "-")
	return keys.Span{Start: []byte(start), End: []byte(end)}
}

func parseInt(t *testing.T, s string) int64 {
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func parseLevel(t *testing.T, fields []string) (level []*Table) {
	for _, field := range fields {
		span, rest, _ := strings.Cut(field, ":")
		values := map[string]int64{}
		for pair := range strings.SplitSeq("size="+rest, ",") {
			name, value, _ := strings.Cut(pair, "=")
			values[name] = parseInt(t, value)
		}
		level = append(level, &Table{
			Span: parseSpan(span), Bytes: values["size"] << 20,
			DeadBytes: values["dead"] << 20, ShadowBytes: values["shadows"] << 20, ExtraReads: values["extra"],
			Trimmed: values["trimmed"] > 0,
		})
	}
	return level
}

func TestPick(t *testing.T) {
	text, err := os.ReadFile("testdata/pick.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		lines := strings.Split(test, "\n")
		tree := &Tree{FreeBytes: 1 << 50, GarbageFloor: 256 << 20, SmallTableBytes: 2 << 20}
		for _, line := range lines[1 : len(lines)-1] {
			line, times, repeated := strings.Cut(line, "*")
			switch fields := strings.Fields(line); {
			case fields[0] == "spare":
				tree.SpareBandwidth = true
			case fields[0] == "free":
				tree.FreeBytes = parseInt(t, fields[1]) << 20
			case fields[0] == "scans":
				tree.ScanLoad = 1
			case fields[0] == "step":
				tree.MinStepBytes = parseInt(t, fields[1]) << 20
			case fields[0] == "filtered":
				tree.FilteredBytes = parseInt(t, fields[1]) << 20
			case fields[0] == "parallel":
				tree.SideBySide = int(parseInt(t, fields[1]))
			case fields[0] == "running":
				low, high := int(parseInt(t, fields[2])), int(parseInt(t, fields[3]))
				tree.Running = append(tree.Running, &Plan{Span: parseSpan(fields[1]), Low: low, High: high, Bytes: parseInt(t, fields[4]) << 20})
			case fields[0] == "fence":
				tree.Fences = append(tree.Fences, []byte(fields[1]))
			case repeated:
				tree.Levels = append(tree.Levels, slices.Repeat([][]*Table{parseLevel(t, fields)}, int(parseInt(t, times)))...)
			default:
				tree.Levels = append(tree.Levels, parseLevel(t, fields))
			}
		}
		got := "want nothing"
		if p := Pick(tree); p != nil {
			if got = fmt.Sprintf("want %d tables from levels %d-%d", len(slices.Concat(p.Inputs...)), p.Low, p.High); p.Bottom {
				got += ", to the bottom"
			}
		}
		if got != strings.TrimSpace(lines[len(lines)-1]) {
			t.Errorf("%s\nbut the picker would %s", test, got)
		}
	}
}

func TestWhatIsLeftOfAPlan(t *testing.T) {
	tree := &Tree{Levels: [][]*Table{parseLevel(t, strings.Fields("a-h:100 h-p:100 p-z:100")), parseLevel(t, []string{"b-k:40"})}}
	all, _ := PickAll(tree, keys.Span{})
	rest := all.From([]byte("m"), func(*Table) float64 { return 0.25 })
	if len(rest.Inputs) != 1 || rest.Bytes != 125<<20 || !rest.Bottom || rest.Low != 0 || rest.High != 0 {
		t.Fatalf("the rest is %+v", rest)
	}
	if cut := rest.Inputs[0][0]; string(cut.Span.Start) != "m" || !cut.Trimmed || tree.Levels[0][1].Trimmed {
		t.Errorf("the table that was cut is %+v, and was %+v", cut, tree.Levels[0][1])
	}
}

func TestSink(t *testing.T) {
	levels := [][]string{{"a-c"}, {"b-d", "m-n"}, {"x-z"}, {"a-b", "e-f"}}
	if got := fmt.Sprint(Sink(levels, 0, parseSpan, nil)); got != "[[a-c e-f m-n x-z] [a-b b-d]]" {
		t.Errorf("sank to %s", got)
	}
	running := []*Plan{{Span: parseSpan("a-n"), Low: 0, High: 1}}
	if got := fmt.Sprint(Sink(levels, 0, parseSpan, running)); got != "[[a-c x-z] [b-d m-n] [a-b e-f]]" {
		t.Errorf("beside a merge, sank to %s", got)
	}
}

func TestFencesAreEvenAndStay(t *testing.T) {
	var samples []Sample
	for i := range 64 {
		samples = append(samples, Sample{[]byte{byte(i)}, 100})
	}
	fences := Refence(nil, samples, 1)
	if got := fmt.Sprint(fences); got != "[[8] [16] [24] [32] [40] [48] [56]]" {
		t.Fatalf("fences are %s", got)
	}
	if again := Refence(fences, samples[2:], 1); fmt.Sprint(again) != fmt.Sprint(fences) {
		t.Errorf("a small change moved them to %v", again)
	}
	if none := Refence(fences, samples, 10_000); none != nil {
		t.Errorf("a small store has fences %v", none)
	}
}
