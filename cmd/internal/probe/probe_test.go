package probe

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/vfs/memfs"
)

const testDir = "/volume"

// hooked runs before in place of, or ahead of, each read and write.
type hooked struct {
	vfs.FS
	before func() error
	hollow bool // move no bytes, which only takes real time
}

type hookedFile struct {
	vfs.File
	fs hooked
}

func (h hooked) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	f, err := h.FS.Create(ctx, path, mode)
	return hookedFile{f, h}, err
}

func (f hookedFile) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if err := f.fs.before(); err != nil || f.fs.hollow {
		return len(p), err
	}
	return f.File.ReadAt(ctx, p, off)
}

func (f hookedFile) WriteAt(ctx context.Context, p []byte, off int64) error {
	if err := f.fs.before(); err != nil || f.fs.hollow {
		return err
	}
	return f.File.WriteAt(ctx, p, off)
}

func (f hookedFile) Allocate(ctx context.Context, size int64) error {
	if f.fs.hollow {
		return nil
	}
	return f.File.Allocate(ctx, size)
}

func hollowDisk(t *testing.T, before func() error) vfs.FS {
	t.Helper()
	mem := memfs.New()
	if err := mem.MkdirAll(t.Context(), testDir); err != nil {
		t.Fatal(err)
	}
	return hooked{mem, before, true}
}

func emulated(t *testing.T, profile string) (*emulate.FS, emulate.Profile) {
	t.Helper()
	p, err := emulate.ParseProfile(profile)
	if err != nil {
		t.Fatal(err)
	}
	return emulate.New(hollowDisk(t, func() error { return nil }), p), p
}

// noisy holds up requests as a busy scheduler would: in a fifth of all 10 ms slices.
func noisy(fs vfs.FS) vfs.FS {
	const slice = 10 * time.Millisecond
	start := time.Now()
	return hooked{FS: fs, before: func() error {
		for {
			now := time.Since(start)
			if rand.NewPCG(7, uint64(now/slice)).Uint64()%5 != 0 {
				return nil
			}
			time.Sleep(slice - now%slice)
		}
	}}
}

func mustRun(t *testing.T, fs vfs.FS) Result {
	t.Helper()
	start, steps := time.Now(), 0
	r, err := Run(t.Context(), fs, testDir, func(string) { steps++ })
	if err != nil {
		t.Fatal(err)
	}
	if took := time.Since(start); took > 90*time.Second || steps != Steps {
		t.Errorf("took %v of virtual time and %d steps", took, steps)
	}
	wantEmpty(t, fs)
	return r
}

func wantEmpty(t *testing.T, fs vfs.FS) {
	t.Helper()
	if left, err := fs.List(t.Context(), testDir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s is %.5g, want %.5g within %g%%", what, got, want, 100*tolerance)
	}
}

func wantProfile(t *testing.T, r Result, p emulate.Profile) {
	t.Helper()
	wantNear(t, "bandwidth", float64(r.Budget.BytesPerSec), float64(min(p.BytesPerSec, p.IOPS*int64(p.OpBytes))), 0.02)
	wantNear(t, "IOPS", float64(r.Budget.IOPS), float64(p.IOPS), 0.02)
	wantNear(t, "window", r.WindowMs, milliseconds(p.Window), 0.02)
	if r.OpBytes != p.OpBytes {
		t.Errorf("an operation is %d bytes, want %d", r.OpBytes, p.OpBytes)
	}
}

func TestFindsProfile(t *testing.T) {
	for _, profile := range []string{
		"pl0",
		"131,3000,1000,256,600,900",
		"45,1300,37,64,250,700",
		"75,900,5,128,300,300",
		"33,700,2500,512,1500,2500",
		"60,800,4000,256,500,500",
		"250,1100,330,16,500,500", // operations run out first at any size
		"200,300,700,1024,800,1200",
	} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				fs, p := emulated(t, profile)
				r := mustRun(t, fs)
				wantProfile(t, r, p)
				wantNear(t, "read latency", r.ReadLatencyMs, milliseconds(p.ReadLatency), 0.1)
				wantNear(t, "write latency", r.WriteLatencyMs, milliseconds(p.WriteLatency), 0.1)
				if b, err := ratelimit.Parse(r.Budget.String()); err != nil || b != r.Budget {
					t.Errorf("the budget %q parses as %v, %v", r.Budget, b, err)
				}
			})
		})
	}
}

func TestFindsProfileDespiteNoiseAndAHang(t *testing.T) {
	for _, profile := range []string{"90,1500,20,128,400,400", "55,1200,1000,256,600,900"} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				fs, p := emulated(t, profile)
				time.AfterFunc(12*time.Second, func() { fs.Stall(1700 * time.Millisecond) })
				wantProfile(t, mustRun(t, noisy(fs)), p)
			})
		})
	}
}

func TestSaysWhenThereIsNoLimit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		// A slow disk that serves a few requests at a time, each for a random while.
		arms, random := make(chan *rand.Rand, 2), rand.New(rand.NewPCG(1, 2))
		for range cap(arms) {
			arms <- rand.New(rand.NewPCG(random.Uint64(), 0))
		}
		r := mustRun(t, noisy(hollowDisk(t, func() error {
			arm := <-arms
			time.Sleep(seconds(0.002 * arm.ExpFloat64()))
			arms <- arm
			return nil
		})))
		var text strings.Builder
		if err := r.WriteText(&text); err != nil {
			t.Fatal(err)
		}
		if r.Limited() || r.WindowMs != 0 || !strings.Contains(text.String(), "no limit that the probe can see") ||
			!strings.HasSuffix(text.String(), "--budget unlimited\n") {
			t.Errorf("got %+v, printed as\n%s", r, &text)
		}
	})
}

func TestBandwidthIsNotTakenForIOPS(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		fs, _ := emulated(t, "2,100000,500,256,400,400")
		r := mustRun(t, fs)
		wantNear(t, "bandwidth", float64(r.Budget.BytesPerSec), 2e6, 0.05)
		if r.IOPSLimited || r.Budget.IOPS != 0 {
			t.Errorf("got %+v, want IOPS left to be learned", r)
		}
	})
}

func TestRemovesScratchFile(t *testing.T) {
	broken := errors.New("broken disk")
	for _, want := range []error{context.DeadlineExceeded, broken} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 6*time.Second)
			defer cancel()
			disk, _ := emulated(t, "100,1000,100,256,400,400")
			start := time.Now()
			fs := hooked{FS: disk, before: func() error {
				if want == broken && time.Since(start) > time.Second {
					return broken
				}
				return nil
			}}
			if _, err := Run(ctx, fs, testDir, func(string) {}); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			wantEmpty(t, fs)
		})
	}
}

func TestFull(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const writeLimit = 1 << 30
		fs, p := emulated(t, "30,1000,200,256,400,800")
		steps := 0
		f, err := RunFull(t.Context(), fs, testDir, writeLimit, func(string) { steps++ })
		if err != nil {
			t.Fatal(err)
		}
		wantEmpty(t, fs)
		wantProfile(t, f.Result, p)
		if f.WrittenBytes > writeLimit || steps != FullSteps {
			t.Errorf("wrote %d bytes in %d steps", f.WrittenBytes, steps)
		}
		wantNear(t, "bytes that the device took", float64(fs.Stats().WriteBytes), float64(f.WrittenBytes), 0.001)

		var page strings.Builder
		if err := f.Page("/mnt/<b>").WriteHTML(&page); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{
			"/mnt/&lt;b&gt;", "<svg", "Use GetMany", "held their rate for this long", "makes little difference",
			"draw on the same totals", "makes reads stall", "first settles at 200 ms apart",
		} {
			if !strings.Contains(page.String(), want) {
				t.Errorf("the report lacks %q", want)
			}
		}

		// The conclusions follow the figures.
		for i := range f.Sustained.BytesPerSec {
			f.Sustained.BytesPerSec[i] /= float64(i + 1)
		}
		f.Mix[1].PerSec /= 2
		for i := range f.Pattern {
			f.Pattern[i].CutShort = true
		}
		var text strings.Builder
		if err := f.WriteText(&text); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"slow down over time", "depends on the mix", cutShortAdvice} {
			if !strings.Contains(text.String(), want) {
				t.Errorf("the summary lacks %q:\n%s", want, &text)
			}
		}
	})
}
