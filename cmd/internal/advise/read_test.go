package advise

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/cmd/internal/study"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

var sampleStats = db.Stats{
	Uptime: 20 * time.Second,
	Writes: db.WriteStats{Commits: 10_000, LogWrites: 10_000},
	Volumes: []db.VolumeStats{
		{Dir: "data", IO: ratelimit.Stats{
			Budget:     ratelimit.Budget{IOPS: 5000, BytesPerSec: 180e6},
			Foreground: ratelimit.ClassStats{Ops: 70_000, ReadBytes: 240e6, WriteBytes: 40e6},
			Compaction: ratelimit.ClassStats{Ops: 10_000, WriteBytes: 720e6},
		}},
		{Dir: "more", IO: ratelimit.Stats{Effective: ratelimit.Budget{IOPS: 2900}}},
	},
}

var sampleStudy = study.Results{
	Settings: study.Settings{Budget: ratelimit.Budget{IOPS: 5000, BytesPerSec: 180e6}},
	Limiter: study.Runs{{Name: "paced", DataSet: "medium", Phases: []study.Phase{{
		Result: ycsb.Result{Workload: "C", Elapsed: 4 * time.Second},
		Timeline: []study.Sample{
			{Seconds: 1, IOPS: study.ByClass{Foreground: 1000}, BytesPerSec: study.ByClass{Flush: 200e6}},
			{Seconds: 4, IOPS: study.ByClass{Foreground: 4000, Compaction: 1000}},
		},
	}}}},
}

func marshal[T any](t testing.TB, v T) []byte {
	t.Helper()
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsEveryInput(t *testing.T) {
	stats := marshal(t, sampleStats)
	fromWindows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(bytes.ReplaceAll(stats, []byte("\n"), []byte("\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	benchmark := ycsbOutput{[]ycsb.Result{{Workload: "A", Elapsed: 6 * time.Second}, {Workload: "B", Elapsed: 4 * time.Second}}, sampleStats}
	for _, c := range []struct {
		data              []byte
		name              string
		iops, bytesPerSec float64
	}{
		{stats, "The store on data", 4000, 50e6},
		{append([]byte("\ufeff"), stats...), "The store on data", 4000, 50e6},
		{fromWindows, "The store on data", 4000, 50e6},
		{marshal(t, benchmark), "Workload A+B on data", 8000, 100e6},
		{marshal(t, sampleStudy), "limiter/paced/medium/C", 4000, 50e6},
	} {
		loads, err := Read(bytes.NewReader(c.data))
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		a := Advise(loads[0], defaults)
		if a.Name != c.name || a.IOPS.Used != c.iops || a.IOPS.Paid != 5000 || a.BytesPerSec.Used != c.bytesPerSec {
			t.Errorf("got %+v, want %s at %v IOPS and %v bytes a second", a, c.name, c.iops, c.bytesPerSec)
		}
	}
}

func TestEachVolumeIsALoad(t *testing.T) {
	loads, err := Read(bytes.NewReader(marshal(t, sampleStats)))
	if err != nil || len(loads) != 2 {
		t.Fatalf("got %v, %v", loads, err)
	}
	if stated := loads[0]; stated.Learned || stated.ReadOps != 60_000 {
		t.Errorf("got %+v, want a stated budget and the log's writes left out of the reads", stated)
	}
	if learned := loads[1]; !learned.Learned || learned.Budget.IOPS != 2900 {
		t.Errorf("got %+v, want the learned budget", learned)
	}
}

func TestMergesCountOnlyBesideWrites(t *testing.T) {
	readOnly := sampleStats
	readOnly.Writes = db.WriteStats{}
	for want, stats := range map[int64]db.Stats{4445: sampleStats, 3889: readOnly} {
		loads, err := Read(bytes.NewReader(marshal(t, stats)))
		if err != nil {
			t.Fatal(err)
		}
		if a := Advise(loads[0], defaults); a.GP3.IOPS != want || a.IOPS.Used != 4000 {
			t.Errorf("with %d commits got %+v, want %d IOPS", stats.Writes.Commits, a, want)
		}
	}
}

func TestRejectsOtherInput(t *testing.T) {
	for input, want := range map[string]string{
		"":                                  "not one JSON object",
		"Workload A, seed 1":                "not one JSON object",
		`{"iops": 5000}`:                    "the JSON is not",
		`{"uptime_ns": 1}`:                  "no volume",
		`{"settings":{}, "limiter":[null]}`: "runs are missing",
		`{"uptime_ns": "long"}`:             "uptime_ns",
		`{"uptime_ns": 0, "volumes": [{}]}`: "covers no time",
	} {
		if _, err := Read(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(marshal(f, sampleStats))
	f.Add(marshal(f, sampleStudy))
	f.Fuzz(func(t *testing.T, data []byte) {
		loads, _ := Read(bytes.NewReader(data))
		for _, l := range loads {
			a := Advise(l, defaults)
			if err := WriteText(io.Discard, []Advice{a}, defaults); err != nil || a.GP3.IOPS < baseIOPS {
				t.Errorf("got %+v, %v", a, err)
			}
		}
	})
}

func TestMemoryIsJudgedFromMissesNotOccupancy(t *testing.T) {
	stats := sampleStats
	stats.Tree.TableBytes = 10 * 32 * mib
	stats.Memory = db.MemoryStats{LimitBytes: 32 * mib, RecordBytes: mib} // as just after a large delete
	stats.Reads = db.ReadStats{Gets: 75_000, RecordHits: 15_000, BlockMiss: 60_000}
	loads, err := Read(bytes.NewReader(marshal(t, stats)))
	if err != nil {
		t.Fatal(err)
	}
	if m := Advise(loads[0], defaults).Memory; m.SavedIOPS.Low < 300 {
		t.Errorf("got %+v, want at least a ninth of 3,000 IOPS saved", m)
	}
}
