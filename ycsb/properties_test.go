package ycsb

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/ycsb/dataset"
)

const workloadFile = `recordcount=500
# A comment.
workload=core

readallfields=true
operationcount = 900
readproportion: 0.25
updateproportion=0
scanproportion=0.75
requestdistribution=latest
maxexecutiontime=1.5
threadcount=3
`

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := defaults()
	want.Records, want.Operations, want.Duration, want.Threads = 500, 900, 1500*time.Millisecond, 8
	want.Mix, want.Distribution = Mix{Read: 0.25, Scan: 0.75}, Latest

	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(workloadFile)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":           workloadFile,
		"BOM and CRLF":    "\ufeff" + strings.ReplaceAll(workloadFile, "\n", "\r\n"),
		"trailing spaces": strings.ReplaceAll(workloadFile, "\n", " \t\n"),
		"no last newline": strings.TrimSpace(workloadFile),
		"UTF-16":          utf16,
	} {
		path := filepath.Join(t.TempDir(), "workload")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := Configure("", []string{path}, []string{"threadcount=8"}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestValueSizes(t *testing.T) {
	for pairs, want := range map[string]dataset.Sizes{
		"":                                   dataset.Fixed(1024),
		"fieldlength=100":                    dataset.Fixed(100),
		"fieldcount=10":                      dataset.Fixed(1000),
		"fieldcount=4 fieldlength=50":        dataset.Fixed(200),
		"minfieldlength=64 fieldlength=4096": {Min: 64, Max: 4096},
	} {
		if w, err := Configure("workloada", nil, strings.Fields(pairs)); err != nil || w.Data.Sizes != want {
			t.Errorf("%q: got %v, %v; want %v", pairs, w.Data.Sizes, err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for pair, want := range map[string]string{
		"recordcount":                "not key=value",
		"recordcont=5":               `"recordcont"`,
		"recordcount=1,000":          `recordcount is "1,000"`,
		"recordcount=0":              "load it first",
		"operationcount=0":           "never end",
		"threadcount=0":              "threadcount",
		"readproportion=0,5":         "readproportion",
		"readproportion=NaN":         "readproportion",
		"readproportion=0":           "every proportion",
		"requestdistribution=pareto": "pareto",
		"minscanlength=101":          "maxscanlength",
		"maxexecutiontime=1m":        "seconds",
		"fieldlength=2":              "fieldlength",
		"durable=yes":                "true or false",
		"dataset=tiny":               "tiny",
		"datafiles=absent":           "absent",
	} {
		w, err := Configure("C", nil, []string{"recordcount=1", "operationcount=1", pair})
		if err == nil {
			_, err = (&Driver{Store: newMapStore()}).Run(t.Context(), w)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", pair, err, want)
		}
	}
	if _, err := Configure("G", nil, nil); err == nil {
		t.Error("accepted workload G")
	}
}

// Whatever a file says, a workload that validates can choose its requests.
func FuzzProperties(f *testing.F) {
	f.Add([]byte(workloadFile))
	f.Fuzz(func(t *testing.T, text []byte) {
		s := settings{Workload: defaults()}
		if s.setAll(text) != nil || s.Validate() != nil || s.Records == 0 {
			return
		}
		c := newChooser(s.Workload, s.Records, newInsertions(s.Records, 1))
		c.begin(s.Seed, 0)
		if record := c.record(); record < 0 || record >= s.Records {
			t.Errorf("chose record %d of %d", record, s.Records)
		}
	})
}

func TestReportingPropertiesChangeNothing(t *testing.T) {
	want, err := Configure("A", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for pair := range strings.FieldsSeq(`measurementtype=histogram histogram.buckets=1000 timeseries.granularity=1000
		measurement.interval=10 measurement.output_file=x histogram.percentiles.export=true hdrhistogram.percentiles=95,99
		reportlatencyforeacherror=false latencytrackederrors=E htrace.sampler.fraction=0.001 exporter=x exportfile=x
		status=true status.interval=10 label=x verbose=true silence=true outputstyle=json columnfamily=x
		warmuptime=0 batch.size=1`) {
		if got, err := Configure("A", nil, []string{pair}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", pair, got, err)
		}
	}
	for _, pair := range []string{"warmuptime=5", "batch.size=100", "histogrambuckets=1"} {
		if _, err := Configure("A", nil, []string{pair}); err == nil {
			t.Errorf("%s was ignored", pair)
		}
	}
}
