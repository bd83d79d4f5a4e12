package ratelimit

import (
	"cmp"
	"context"
	"time"

	"github.com/sluice/sluice/internal/alarm"
)

const (
	// For busyFor after a Foreground request, unhurried reads of class Compaction get this part of the bandwidth.
	busyFor, unhurriedShare = 50 * time.Millisecond, 6
	// assumedBytesPerSec stands in for a bandwidth that has no limit.
	assumedBytesPerSec = 1 << 30
)

type unhurriedKey struct{}

// Unhurried returns a context for long background work that no deadline hangs on.
//
// Its Flush requests are never overdue, and wait in a queue of their own, so that however many
// there are, no other flush waits for them all. Its Compaction reads are evenly spaced while there
// is Foreground traffic, since verifying them at full speed would take the processors from that.
func Unhurried(ctx context.Context) context.Context {
	return context.WithValue(ctx, unhurriedKey{}, true)
}

func isUnhurried(ctx context.Context) bool { return ctx.Value(unhurriedKey{}) != nil }

// spacing is the gate's state for unhurried reads.
type spacing struct {
	busyUntil time.Duration
	nextAt    time.Duration
}

// giveWay waits for the turn of an unhurried read.
func (g *gate) giveWay(ctx context.Context, bytes int) error {
	g.lock()
	var wait time.Duration
	if g.now < g.spacing.busyUntil {
		start := max(g.now, g.spacing.nextAt)
		bytesPerSec := cmp.Or(max(g.paces[bandwidth], 0), assumedBytesPerSec) / unhurriedShare
		wait, g.spacing.nextAt = start-g.now, start+time.Duration(float64(bytes)/bytesPerSec*float64(time.Second))
	}
	g.mu.Unlock()
	if wait == 0 {
		return nil
	}
	return alarm.Sleep(ctx, wait)
}
