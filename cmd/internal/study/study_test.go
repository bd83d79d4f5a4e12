package study

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

func tiny(t *testing.T, experiments ...Experiment) Settings {
	profile := emulate.Profile{BytesPerSec: 1e9, IOPS: 1e6, Window: 100 * time.Millisecond, OpBytes: vfs.MaxRequestBytes}
	return Settings{Experiments: experiments, Records: minRecords, Operations: 60, Threads: 2, Seed: 1,
		Dir: t.TempDir(), Profile: &profile, Budget: profile.Budget()}
}

func wantNoFiles(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the study left %v, %v", left, err)
	}
}

func TestWholeStudy(t *testing.T) {
	s := tiny(t, Experiments...)
	r, err := Measure(t.Context(), s, func(Progress) {}, func(*Results) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	wantNoFiles(t, s.Dir)
	if len(r.Limiter) != 5 || len(r.Compression) != 9 || len(r.Volumes) != 3 {
		t.Fatalf("got %d, %d and %d runs", len(r.Limiter), len(r.Compression), len(r.Volumes))
	}
	for _, run := range r.Limiter {
		// A mode that started from what another left would hold its inserts.
		if len(run.Phases) != 7 || run.phase("A").Records != s.Records || run.phase("E").Records <= s.Records {
			t.Errorf("%s: %d phases; %d records in A and %d after E", run.Name, len(run.Phases), run.phase("A").Records, run.phase("E").Records)
		}
	}
	if zstd, none := r.Compression.on("high", "zstd"), r.Compression.on("high", "none"); zstd.spaceSaved(none) < 0.5 || none.TableBytes < s.Records*ycsb.DefaultValueBytes {
		t.Errorf("high takes %d bytes with zstd and %d with none", zstd.TableBytes, none.TableBytes)
	}

	if text := reportOn(t, r); !strings.Contains(text, "Waiting on the volume for tables 3") {
		t.Error("the report does not split waiting by volume")
	}
}

// reportOn returns the summary and every file of the report, made from r as it is saved.
func reportOn(t *testing.T, r *Results) string {
	t.Helper()
	var saved Results
	text, err := json.Marshal(r)
	if err := errors.Join(err, json.Unmarshal(text, &saved)); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	files := saved.Files()
	files["the summary"] = saved.WriteSummary
	for name, write := range files {
		if err := write(&out); err != nil {
			t.Fatal(name, err)
		}
	}
	for _, unwanted := range []string{"NaN", "Inf%", "%!", "<script"} {
		if strings.Contains(out.String(), unwanted) {
			t.Errorf("the report has %q", unwanted)
		}
	}
	return out.String()
}

func TestInterruptionKeepsWhatFinished(t *testing.T) {
	s := tiny(t, Experiments...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var saved *Results
	saves := 0
	_, err := Measure(ctx, s, func(p Progress) {
		if p.Label == "limiter none: B" {
			cancel()
		}
	}, func(r *Results) error {
		saved, saves = r, saves+1
		return nil
	})
	if !errors.Is(err, context.Canceled) || saves != 6 {
		t.Fatalf("got %v after %d saves, want one for each Load and one for A", err, saves)
	}
	if !strings.Contains(reportOn(t, saved), "did not finish") {
		t.Error("the report does not say that it is incomplete")
	}
	wantNoFiles(t, s.Dir)
}

func TestBufferedIOIsReported(t *testing.T) {
	s := tiny(t, Volumes)
	s.Buffered = true
	r, err := Measure(t.Context(), s, func(Progress) {}, func(*Results) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(r.lead(), "not direct") {
		t.Errorf("got %q", r.lead())
	}
}

func TestSavedResultsKeepTheirVolume(t *testing.T) {
	for version, want := range map[string]int64{``: 5000, `"version":2,`: 3000} {
		var r Results
		err := json.Unmarshal([]byte(`{`+version+`"settings":{"profile":"gp3"},"limiter":[{}]}`), &r)
		if err != nil || r.Settings.Profile.IOPS != want {
			t.Errorf("{%s}: got %+v, %v; want %d IOPS", version, r.Settings.Profile, err, want)
		}
	}
	if err := json.Unmarshal([]byte(`{"version":3,"limiter":[{}]}`), new(Results)); err == nil {
		t.Error("results in a later format were read")
	}
}

func TestShortWorkloadsAreNotTrusted(t *testing.T) {
	r, err := Measure(t.Context(), tiny(t, Volumes), func(Progress) {}, func(*Results) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	for name, write := range map[string]func(io.Writer) error{"summary": r.WriteSummary, "Markdown": r.WriteMarkdown} {
		var out strings.Builder
		if err := write(&out); err != nil {
			t.Fatal(err)
		}
		first, _, _ := strings.Cut(out.String(), "\n\n")
		if !strings.Contains(first, "cannot be trusted") || !strings.Contains(first, "--duration") || !strings.Contains(first, "--records") {
			t.Errorf("the %s starts with %q", name, first)
		}
	}
	if lead := r.Page().Lead; !strings.HasPrefix(lead, "This run cannot be trusted") {
		t.Errorf("the page starts with %q", lead)
	}
}

func TestBusyMachineIsNotTrusted(t *testing.T) {
	for use, busy := range map[CoreUse]bool{
		{}: false, {2, 0.2}: false, {2, 0.9}: true, {1, 0.6}: true, {64, 30}: false, {64, 62}: true,
	} {
		quiet := Phase{Result: ycsb.Result{Workload: "A", Elapsed: ScaledDuration}}
		measured := quiet
		measured.Cores = use
		r := Results{Limiter: Runs{{Phases: []Phase{quiet, measured}}}}
		if got := r.warning(); (got != "") != busy || busy && !strings.Contains(got, "busy: in 1 of 2 workloads") {
			t.Errorf("%+v: got %q", use, got)
		}
	}
}

func TestTooLittleSpaceFailsAtOnce(t *testing.T) {
	s := tiny(t, Limiter)
	s.Records = 1 << 45
	if _, err := Measure(t.Context(), s, nil, nil); err == nil || !strings.Contains(err.Error(), "the study needs") {
		t.Errorf("got %v", err)
	}
}

func TestVerdictsFollowMeasurements(t *testing.T) {
	run := func(name string, worst time.Duration, speed float64) *Run {
		r := &Run{Name: name, DataSet: defaultDataSet}
		for _, w := range ycsb.StandardNames {
			latency := ycsb.Latency{Max: worst}
			r.Phases = append(r.Phases, Phase{Result: ycsb.Result{Workload: w, OpsPerSec: speed, Total: latency, Kinds: map[ycsb.Kind]ycsb.Latency{ycsb.Read: latency}}})
		}
		return r
	}
	for _, c := range []struct {
		window, worst time.Duration
		speed         float64
		want          string // the first letter of each verdict
	}{
		{100 * time.Millisecond, 20, 120, "rrrr"},
		{time.Second, 20, 120, "nrrr"},
		{100 * time.Millisecond, 21, 105, "nrnn"},
		{100 * time.Millisecond, 51, 90, "nnnn"},
	} {
		r := Results{Settings: Settings{Profile: &emulate.Profile{Window: c.window}}, Limiter: Runs{
			run("none", 100, 100), run("iops-1s", 900, 100), run("dual-1s", 100, 100), run("dual-20ms", c.worst, c.speed), run("paced", 1, 100)}}
		if got := strings.Join(each(r.judge()[:4], func(f Finding) string { return string(f.Verdict[:1]) }), ""); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestTimelineIsBoundedAndKeepsRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		stop := record(func() db.Stats {
			var v db.VolumeStats
			v.IO.Flush.Ops, v.IO.Foreground.IOPSWait = time.Since(start).Milliseconds(), time.Since(start)
			log := v
			log.Dir, log.IO.Foreground.DeviceWait = "/store/log", 3*time.Since(start)
			return db.Stats{Volumes: []db.VolumeStats{v, log}}
		})
		time.Sleep(time.Minute + time.Millisecond)
		samples := stop()
		if n := len(samples); n < maxReadings/2 || n > maxReadings || samples[n-1].Seconds != 60.001 {
			t.Fatalf("got %d samples, the last %+v", n, samples[n-1])
		}
		for _, s := range samples {
			if s.IOPS != (ByClass{Flush: 2000}) || s.Waiting != (ByCause{IOPS: 2, Device: 3}) || s.WaitingOn["log"] != (ByCause{IOPS: 1, Device: 3}) {
				t.Fatalf("got %+v", s)
			}
		}
	})
}

func TestForecastLearnsFromFinishedSteps(t *testing.T) {
	f := forecast{steps: []step{{kind: "a", guess: 10}, {kind: "a", guess: 10}, {kind: "b", guess: 7}}}
	if got := f.left(0, 0); got != 27 {
		t.Errorf("at the start: got %d, want the guesses' 27", got)
	}
	f.took = []time.Duration{100}
	if got := f.left(50, 0.5); got != 57 {
		t.Errorf("half way through the second step: got %d, want 57", got)
	}
}
