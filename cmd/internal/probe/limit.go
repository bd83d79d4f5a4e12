package probe

import (
	"math/cmplx"
	"slices"
	"time"
)

const (
	// overloadTime holds three of the longest windows after settleTime, in
	// which credit saved up before the overload is spent.
	overloadTime = 15 * time.Second
	settleTime   = 2 * time.Second

	// A rate is counted over spans of minSpan and about spanRequests at least,
	// one starting every spanStep. Short spans fit between disturbances.
	minSpan      = 200 * time.Millisecond
	spanRequests = 200
	spanStep     = 10 * time.Millisecond

	// Two spans agree if their counts differ by spanTolerance or one request.
	spanTolerance = 0.004
	// A rate is exact if exactShare of the spans are within exactTolerance of it.
	exactShare     = 0.5
	exactTolerance = 0.02

	// Bunching of clearBunching proves a window. With an exact rate, faintBunching does:
	// that of a device whose own top speed is a tenth above its budget.
	clearBunching = 0.4
	faintBunching = 0.08

	// A processor quota stops the probe's pulse together with its requests. It is
	// to blame if the pulse shows pausedShare of their bunching, in the same phase.
	pausedShare = 0.5

	// Saved credit proves a continuous refill if it lasts minCredit and is spent
	// creditSpeedup times faster than the steady rate.
	minCredit     = 50 * time.Millisecond
	creditSpeedup = 1.3
)

// A plateau is what a volume sustained under overload.
type plateau struct {
	perSec float64       // requests
	exact  bool          // the rate hardly varied
	window time.Duration // 0 if no limit showed
	period time.Duration // the window if the refill comes in steps, or else 0
	paused bool          // the rhythm was that of this process, not the volume
}

// findPlateau reads the trace of an overload. pulse holds the moments at which
// this process was seen running.
func findPlateau(t, pulse trace) plateau {
	period := findPeriod(t)
	rhythm := bunching(t, period)
	p := steadyRate(t, period)
	strength := cmplx.Abs(rhythm)
	faintButSteady := strength >= faintBunching && p.exact
	if strength >= clearBunching || faintButSteady {
		p.paused = real(bunching(pulse, period)/rhythm) >= pausedShare
		if !p.paused {
			p.window = period
		}
		return p
	}
	p = steadyRate(t, 0)
	if p.exact {
		p.window = savedCredit(t, p.perSec)
	}
	return p
}

// steadyRate returns the rate on which the most spans agree. A budget is exact,
// so the undisturbed spans all show the same count and the others scatter.
func steadyRate(t trace, period time.Duration) plateau {
	const longest = (overloadTime - settleTime) / 3
	roughly := t.rate(settleTime, overloadTime)
	span := wholePeriods(max(minSpan, seconds(min(spanRequests/roughly, longest.Seconds()))), period)
	var counts []float64
	for from := settleTime; from+span <= overloadTime; from += spanStep {
		if n := len(t.between(from, from+span)); n > 0 {
			counts = append(counts, float64(n))
		}
	}
	slices.Sort(counts)
	near := func(count, tolerance float64) []float64 {
		slack := max(1, count*tolerance) + 0.5
		from, _ := slices.BinarySearch(counts, count-slack)
		to, _ := slices.BinarySearch(counts, count+slack)
		return counts[from:to]
	}
	var agreeing []float64
	for _, count := range counts {
		if group := near(count, spanTolerance); len(group) >= len(agreeing) {
			agreeing = group
		}
	}
	count := mean(agreeing)
	return plateau{
		perSec: count / span.Seconds(),
		exact:  float64(len(near(count, exactTolerance))) >= exactShare*float64(len(counts)),
		period: period,
	}
}

// savedCredit returns how far ahead of its steady rate a rested volume ran at
// first, which for a continuously refilled bucket is its window. It returns 0 if
// there was no such sprint.
func savedCredit(t trace, perSec float64) time.Duration {
	early := t.between(0, overloadTime/3)
	lead := func(i int) time.Duration { return seconds(float64(i)/perSec) - early[i].done }
	var credit time.Duration
	for i := range early {
		credit = max(credit, lead(i))
	}
	if credit < minCredit {
		return 0
	}
	half := 0
	for lead(half) < credit/2 {
		half++
	}
	if float64(half) < creditSpeedup*perSec*early[half].done.Seconds() {
		return 0
	}
	return credit
}
