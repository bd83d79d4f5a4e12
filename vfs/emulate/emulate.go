// Package emulate delays and throttles a file system as a cloud volume would. It is
// not a stable API.
package emulate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/alarm"
	"github.com/sluice/sluice/vfs"
)

const (
	// linkBytesPerSec is a 10 Gbit/s path to the storage cluster.
	linkBytesPerSec = 1.25e9

	// jitterShare is the part of a mean latency that is drawn from an exponential
	// distribution; the rest is fixed.
	jitterShare = 0.15
)

// DeviceStats is an emulated volume's own count of its traffic.
type DeviceStats struct {
	Reads               int64   `json:"reads"`
	Writes              int64   `json:"writes"`
	ReadBytes           int64   `json:"read_bytes"`
	WriteBytes          int64   `json:"write_bytes"`
	BilledOps           int64   `json:"billed_ops"`
	Throttled           int64   `json:"throttled"` // requests that had to wait for a later window
	ThrottleWaitSeconds float64 `json:"throttle_wait_s"`
}

// Sub returns the traffic since an earlier reading.
func (s DeviceStats) Sub(earlier DeviceStats) DeviceStats {
	return DeviceStats{
		s.Reads - earlier.Reads, s.Writes - earlier.Writes,
		s.ReadBytes - earlier.ReadBytes, s.WriteBytes - earlier.WriteBytes,
		s.BilledOps - earlier.BilledOps, s.Throttled - earlier.Throttled,
		s.ThrottleWaitSeconds - earlier.ThrottleWaitSeconds,
	}
}

// FS is a file system that behaves as if it were on a cloud volume.
//
// Reads and writes draw on the same two budgets. When either is spent for the
// current window, requests queue in order of arrival for a later one. Each then
// takes its turn on the link, and the profile's latency with some jitter.
//
// The file system beneath works during that time, syncs included, so it adds only
// what it takes beyond the model. Where its syncs are slower than that, see Unsynced.
type FS struct {
	vfs.FS
	beneath vfs.FS

	mu        sync.Mutex
	profile   Profile
	unlimited bool
	stats     DeviceStats
	random    *rand.Rand

	// Times are offsets from epoch.
	epoch                  time.Time
	linkFree, stalledUntil time.Duration
	window                 int64   // the latest one that was drawn on
	spentOps, spentBytes   float64 // in that window
}

// New returns fs behind the model of a volume with profile p.
func New(fs vfs.FS, p Profile) *FS {
	e := &FS{beneath: fs, epoch: time.Now(), random: rand.New(rand.NewPCG(0, 0))}
	e.FS = vfs.Metered(fs, meter{e})
	e.SetProfile(p)
	return e
}

// OpenCached implements vfs.PageCacher. A hit costs nothing.
func (e *FS) OpenCached(ctx context.Context, path string) (vfs.CachedFile, error) {
	return vfs.OpenCached(ctx, e.FS, path)
}

// SpareMemory implements vfs.PageCacher.
func (e *FS) SpareMemory() int64 { return vfs.SpareMemory(e.FS) }

// LocalDisk returns the file system beneath the model, for a cache that is not on the volume.
func (e *FS) LocalDisk() vfs.FS { return vfs.LocalDisk(e.beneath) }

// Stats returns the counters so far.
func (e *FS) Stats() DeviceStats {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.stats
}

// RequestBytes implements vfs.Meter. A request of several operations is still one to the device.
func (e meter) RequestBytes() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return max(vfs.RequestBytesFor(e.profile.OpBytes), vfs.MaxRequestBytes)
}

// SetProfile changes the volume for requests that arrive later, with fresh budgets.
func (e *FS) SetProfile(p Profile) {
	e.mu.Lock()
	defer e.mu.Unlock()
	p.Window, p.OpBytes = cmp.Or(p.Window, time.Second), cmp.Or(p.OpBytes, vfs.MaxRequestBytes)
	e.profile, e.window, e.spentOps, e.spentBytes, e.linkFree = p, 0, 0, 0, 0
}

// SetLimited(false) lifts the budgets and the latency, to prepare data quickly.
// Requests are then counted but not billed.
func (e *FS) SetLimited(limited bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unlimited = !limited
}

// Stall holds the requests that arrive in the next d until that time is over.
func (e *FS) Stall(d time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.stalledUntil = time.Since(e.epoch) + d
}

// meter is the side of an FS that requests pass through.
type meter struct{ *FS }

func (e meter) Transfer(ctx context.Context, t vfs.Transfer) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	due := e.admit(1, len(t.Bytes), t.Write)
	n, err := t.Run(ctx)
	if err := e.sleepUntil(ctx, due); err != nil {
		return 0, err
	}
	return n, err
}

func (e meter) Load(ctx context.Context, f vfs.CachedFile, l vfs.Load) (vfs.Span, error) {
	if err := ctx.Err(); err != nil {
		return vfs.Span{}, err
	}
	// The wait comes first, or other readers would find the pages before they had arrived.
	if err := e.sleepUntil(ctx, e.admit(1, int(l.Fetch.Bytes()), false)); err != nil {
		return vfs.Span{}, err
	}
	return f.Load(ctx, l)
}

func (e meter) Metadata(ctx context.Context, c vfs.Cost, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	due := e.admit(c.Requests, c.Bytes, true)
	err := call()
	return cmp.Or(e.sleepUntil(ctx, due), err)
}

func (e *FS) sleepUntil(ctx context.Context, due time.Duration) error {
	if d := due - time.Since(e.epoch); d > 0 {
		return alarm.Sleep(ctx, d)
	}
	return nil
}

// admit bills requests that follow each other, of bytes in all, and returns when
// the last completes.
func (e *FS) admit(requests, bytes int, write bool) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	latency := e.profile.ReadLatency
	if write {
		latency = e.profile.WriteLatency
		e.stats.Writes += int64(requests)
		e.stats.WriteBytes += int64(bytes)
	} else {
		e.stats.Reads += int64(requests)
		e.stats.ReadBytes += int64(bytes)
	}
	arrival := time.Since(e.epoch)
	start := max(arrival, e.stalledUntil)
	if e.unlimited {
		return start
	}
	ops := max(requests, (bytes+e.profile.OpBytes-1)/e.profile.OpBytes)
	e.stats.BilledOps += int64(ops)
	if granted := e.spend(start, ops, bytes); granted > start {
		start = granted
		e.stats.Throttled++
		e.stats.ThrottleWaitSeconds += (start - arrival).Seconds()
	}
	e.linkFree = max(e.linkFree, start) + time.Duration(float64(bytes)/linkBytesPerSec*float64(time.Second))
	jitter := 1 - jitterShare + jitterShare*e.random.ExpFloat64()
	return e.linkFree + time.Duration(float64(requests)*float64(latency)*jitter)
}

// spend draws on the first window, from now on, that has some of both budgets left,
// and returns its start. An overdraft is carried into the next window.
func (e *FS) spend(now time.Duration, ops, bytes int) time.Duration {
	length := e.profile.Window
	opBudget, byteBudget := perWindow(e.profile.IOPS, length), perWindow(e.profile.BytesPerSec, length)
	current := int64(now / length)
	if current > e.window+1 {
		e.window, e.spentOps, e.spentBytes = current, 0, 0
	}
	if skip := max(current-e.window, int64(e.spentOps/opBudget), int64(e.spentBytes/byteBudget)); skip > 0 {
		e.window += skip
		e.spentOps = max(0, e.spentOps-float64(skip)*opBudget)
		e.spentBytes = max(0, e.spentBytes-float64(skip)*byteBudget)
	}
	e.spentOps += float64(ops)
	e.spentBytes += float64(bytes)
	return time.Duration(e.window) * length
}

func perWindow(perSecond int64, window time.Duration) float64 {
	if perSecond <= 0 {
		return math.Inf(1)
	}
	return float64(perSecond) * float64(window) / float64(time.Second)
}
