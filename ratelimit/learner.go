package ratelimit

import (
	"cmp"
	"math"
	"time"
)

// How a limit is learned:
//
//  1. Without a limit, requests go at once. If the provider throttles them, their
//     stalls form a pattern, whose rate is the limit. The gate paces just below it.
//     While the evidence gathers, a guess keeps the stalls short: see guess.go.
//  2. A new pattern means that the limit fell, and replaces it. But if it comes at
//     once, pacing was no cure. Unless the other resource explains them, the stalls
//     were not throttling: the limit is withdrawn, and patterns are ignored for a while.
//  3. Now and then a probe raises the pace a little. A stall ends it. If instead
//     the volume delivers more than the limit, the limit is dropped: back to 1.
const (
	// The pace stays below a measured limit by minHeadroom, for its error, and by
	// up to maxHeadroom if one request is a large part of a window.
	minHeadroom = 0.01
	maxHeadroom = 0.08

	// probeInterval is short enough to follow a raised limit within half a minute,
	// and long enough that probes hold back about one request in a thousand.
	probeInterval = 15 * time.Second

	// A probe exceeds the limit by enough to cause a stall of 2 × minStall, within
	// these bounds, or by blindExcess if the window is not known.
	minExcess   = 0.02
	maxExcess   = 0.5
	blindExcess = 0.1

	// A trial of a probe lasts long enough to cover one whole window, wherever
	// that begins. The excess doubles for each trial that proves nothing.
	trialWindows = 2.2
	maxTrials    = 3

	// cureWindows is how soon a second pattern must come to refute a new limit.
	cureWindows = 2 * minWindows

	// The time for which patterns are then ignored doubles, within these bounds.
	minDistrust = 10 * time.Second
	maxDistrust = 10 * time.Minute

	// usualBreakEven is the request size at which common volumes run out of both
	// resources together.
	usualBreakEven = 36 << 10
)

// learner finds the limits that a volume enforces. It has no clock and no lock.
type learner struct {
	stated  amounts // 0 is unknown, and less is NoLimit
	limits  amounts // 0 if none was seen
	window  time.Duration
	watch   stallWatch
	history stallHistory

	requestShare amounts // the part of a window's work that its largest request was

	calmFrom time.Duration // earlier stalls are the backlog draining
	probeAt  time.Duration
	probe    probe
	guess    guess
	latest   adoption
	distrust time.Duration // how long patterns were last ignored
}

// probe is an attempt to exceed the limits. The zero probe is none.
type probe struct {
	excess float64 // in its first trial
	trials int     // that proved nothing
	start  time.Duration
	done   amounts // the watch's total at start
}

// adoption is a limit that may yet be refuted.
type adoption struct {
	resource  resource
	replaced  amounts // the limits to go back to
	stall     time.Duration
	until     time.Duration
	secondTry bool // a limit on the other resource was no cure
}

// paces returns the limits to enforce now, before the margin. 0 or less is none.
func (l *learner) paces() amounts {
	paces := l.stated
	for r, limit := range l.limits {
		if limit == 0 {
			continue
		}
		headroom := min(max(l.requestShare[r]-pacedMargin, minHeadroom), maxHeadroom)
		pace := limit * (1 - headroom)
		if l.probe.excess > 0 {
			// This pace is meant to reach the device, so it cancels the default margin.
			excess := math.Ldexp(l.probe.excess, l.probe.trials) // doubled for each
			pace = limit * (1 + excess) / (1 - pacedMargin)
		}
		paces[r] = lowerPace(paces[r], pace)
	}
	if g := l.guess; g.pace > 0 {
		paces[g.resource] = lowerPace(paces[g.resource], g.pace)
	}
	return paces
}

// lowerPace takes a current pace of 0 for none.
func lowerPace(current, other float64) float64 {
	if current == 0 {
		return other
	}
	return min(current, other)
}

func (l *learner) state(stated amounts) {
	for r := range resources {
		if stated[r] != l.stated[r] {
			l.limits[r], l.latest, l.guess = 0, adoption{}, guess{}
		}
	}
	l.stated = stated
}

func (l *learner) remember(now time.Duration, limits amounts) {
	for r, limit := range limits {
		if limit > 0 && l.stated[r] == 0 && l.limits[r] == 0 {
			l.limits[r], l.probeAt = limit, now+probeInterval
		}
	}
}

// finish takes in a request that ended well. It returns true if the pace was
// lowered for a stall: the requests that it held have then spent part of the next window.
func (l *learner) finish(now, start time.Duration, cost amounts) (lowered bool) {
	if now >= l.guess.until {
		l.guess = guess{}
	}
	s, stalled := l.watch.finish(now, start, cost)
	if !stalled {
		l.advanceProbe(now)
		return false
	}
	if now < l.calmFrom {
		return false
	}
	longEnoughForProbe := s.length.Seconds() >= l.window.Seconds()*minExcess/2
	if l.probe.excess > 0 && longEnoughForProbe {
		l.endProbe(now)
		lowered = true
	}
	l.history.add(s)
	if p, ok := l.history.pattern(minWindows, minEvidence); ok {
		return l.adopt(now, p)
	}
	guessed := l.makeGuess(now)
	return lowered || guessed
}

// adopt takes p's rate for a limit and returns true, unless p refutes the latest one.
func (l *learner) adopt(now time.Duration, p pattern) bool {
	l.history, l.guess = l.history[:0], guess{}
	l.endProbe(now)
	next := adoption{resource: l.blame(p), replaced: l.limits, stall: p.stall}
	// If stalls go on almost as before, pacing has been no cure.
	uncured := now < l.latest.until && p.stall >= l.latest.stall/2
	if uncured && l.latest.secondTry {
		l.withdraw(now)
		return false
	}
	if uncured && next.resource == l.latest.resource {
		// A load that is paced in one resource is steady in it, whichever runs out. So try the other.
		other := next.resource.other()
		if !l.couldBeSpent(other, p) {
			l.withdraw(now)
			return false
		}
		next.resource, next.replaced, next.secondTry = other, l.latest.replaced, true
	}
	r := next.resource
	backlog := time.Duration(l.watch.held[r] / p.rate[r] * float64(time.Second))
	l.calmFrom = now + backlog + p.window/2
	next.until = l.calmFrom + max(cureWindows*p.window, 2*minEvidence)
	l.latest, l.limits[r], l.window = next, p.rate[r], p.window
	l.requestShare[r] = p.largest[r] / (p.rate[r] * p.window.Seconds())
	return true
}

// couldBeSpent reports whether p may show a limit on r, of which none is known.
// With requests of one size, pacing the other resource has already paced r.
func (l *learner) couldBeSpent(r resource, p pattern) bool {
	meanBytes := p.rate[bandwidth] / p.rate[operations]
	mixedSizes := meanBytes < p.largest[bandwidth]*3/4
	steady := p.spread[r] < workTolerance
	return mixedSizes && steady && !l.unlimited(r) && l.limits[r] == 0
}

// unlimited reports whether the user has said that r has no limit.
func (l *learner) unlimited(r resource) bool { return l.stated[r] < 0 }

// withdraw undoes the latest adoption, and ignores stalls for a while.
func (l *learner) withdraw(now time.Duration) {
	l.distrust = min(max(2*l.distrust, minDistrust), maxDistrust)
	l.limits, l.latest, l.calmFrom = l.latest.replaced, adoption{}, now+l.distrust
}

// blame returns the resource that ran out in p. It is the one whose work is the
// same in each window; but with requests of one size both are, and size decides.
// A wrong guess limits that load just as well, and a probe undoes it later.
func (l *learner) blame(p pattern) resource {
	for r := range resources {
		other := r.other()
		if l.unlimited(other) {
			return r
		}
		muchSteadier := p.spread[other] > max(3*p.spread[r], workTolerance/2)
		if muchSteadier && !l.unlimited(r) {
			return r
		}
	}
	breakEven := float64(usualBreakEven)
	ops, bytes := cmp.Or(l.limits[operations], l.stated[operations]), cmp.Or(l.limits[bandwidth], l.stated[bandwidth])
	if ops > 0 && bytes > 0 {
		breakEven = bytes / ops
	}
	if p.rate[bandwidth] > breakEven*p.rate[operations] {
		return bandwidth
	}
	return operations
}

// advanceProbe starts a probe when one is due, and judges a trial when it is over.
func (l *learner) advanceProbe(now time.Duration) {
	if l.probe.excess == 0 {
		if now >= l.probeAt && l.limits != (amounts{}) {
			l.startProbe(now)
		}
		return
	}
	trialSeconds := max(trialWindows*cmp.Or(l.window, time.Second).Seconds(), minEvidence.Seconds())
	if (now - l.probe.start).Seconds() >= trialSeconds {
		l.judgeTrial(now)
	}
}

func (l *learner) startProbe(now time.Duration) {
	l.probe = probe{excess: blindExcess, start: now, done: l.watch.done}
	if l.window > 0 {
		l.probe.excess = min(max(2*minStall.Seconds()/l.window.Seconds(), minExcess), maxExcess)
	}
}

// judgeTrial drops each limit that the volume has exceeded without a stall.
func (l *learner) judgeTrial(now time.Duration) {
	p := &l.probe
	var dropped, enoughDemand bool
	for r, work := range l.watch.done.minus(p.done) {
		limit, rate := l.limits[r], work/(now-p.start).Seconds()
		if limit == 0 {
			continue
		}
		exceeded := rate >= limit*(1+p.excess*3/4)
		reachedStated := l.stated[r] > 0 && rate >= l.stated[r]*(1-2*pacedMargin) // which no probe may pass
		if exceeded || reachedStated {
			l.limits[r], dropped = 0, true
		}
		if rate >= limit*(1-2*maxHeadroom) {
			enoughDemand = true
		}
	}
	p.start, p.done = now, l.watch.done
	if enoughDemand { // otherwise the trial has not tested the limit
		p.trials++
	}
	if dropped || p.trials == maxTrials {
		l.endProbe(now)
	}
}

func (l *learner) endProbe(now time.Duration) {
	l.probe, l.probeAt = probe{}, now+probeInterval
}
