package ratelimit

import (
	"math"
	"slices"
	"time"
)

const (
	// A pattern needs minWindows that agree and together last minEvidence. Chance
	// then almost never produces one, and the error of its rate is under 1%.
	minWindows  = 4
	minEvidence = 700 * time.Millisecond

	// maxStalls holds that much evidence for a window of 10 ms, and some noise.
	maxStalls = 128

	// Windows agree if their lengths differ by no more than the jitter of two
	// completions, and their work by workTolerance plus a request at each end.
	lengthJitter    = 2 * time.Millisecond
	lengthTolerance = 0.005
	workTolerance   = 0.02

	// minStallShare is the least part of a window that its stall must take. A
	// regular hiccup shorter than this is not worth a limit.
	minStallShare = 0.015
)

// minWindowOps is less than any volume grants in a window. Fewer operations are
// a slow program's own rhythm.
const minWindowOps = 8

// pattern is the mark of throttling: stalls that end at regular times, with the
// same amount of work between one and the next.
type pattern struct {
	window  time.Duration
	stall   time.Duration // mean length
	rate    amounts       // delivered
	largest amounts       // the most that one request cost
	spread  amounts       // mean deviation of a window's work, as a fraction
}

// window is the time from the end of one stall to the end of a later one.
type window struct {
	length, stall time.Duration
	work, largest amounts
	saturated     bool // it could be one window of a provider, used up
}

func between(a, b stall) window {
	w := window{length: b.end - a.end, stall: b.length, work: b.done.minus(a.done), largest: b.largest}
	stalledEnough := w.stall.Seconds() >= minStallShare*w.length.Seconds()
	merelySlow := b.unevenly == a.unevenly
	lackedDemand := b.lull-a.lull >= w.length/4
	plausible := w.length <= longestWindow && w.work[operations] >= minWindowOps
	w.saturated = plausible && stalledEnough && !merelySlow && !lackedDemand
	return w
}

// multipleOf returns how many times w is as long as unit, or 0 if it is no multiple.
func (w window) multipleOf(unit window) int {
	n := math.Round(float64(w.length) / float64(unit.length))
	allowed := n * (float64(lengthJitter) + lengthTolerance*float64(unit.length))
	if math.Abs(float64(w.length)-n*float64(unit.length)) > allowed {
		return 0
	}
	return int(n)
}

func (w window) agreesWith(v window) bool {
	return w.saturated && w.multipleOf(v) == 1 && w.sameWork(v)
}

// sameWork reports whether w and v agree in either resource.
func (w window) sameWork(v window) bool {
	for r := range resources {
		if math.Abs(w.work[r]-v.work[r]) <= workTolerance*v.work[r]+2*v.largest[r] {
			return true
		}
	}
	return false
}

// stallHistory holds the latest stalls, oldest first.
type stallHistory []stall

func (h *stallHistory) add(s stall) {
	if len(*h) == maxStalls {
		*h = slices.Delete(*h, 0, 1)
	}
	*h = append(*h, s)
}

// pattern looks back from the latest stall for windows like the one that it ended.
// It needs the given number of them, and their lengths must add up to lasting. They must
// also be at least half of those seen. A stretch that is several windows long does not
// count against them, since demand may have fallen short of the limit there.
func (h stallHistory) pattern(windows int, lasting time.Duration) (pattern, bool) {
	var (
		room     [maxStalls]window
		agreeing = room[:0]
		evidence time.Duration
		others   int
	)
	latest := h[len(h)-1]
	later := latest
	for _, s := range slices.Backward(h[:len(h)-1]) {
		if s.length < latest.length/3 {
			continue // noise within a window
		}
		w := between(s, later)
		later = s
		switch {
		case len(agreeing) == 0 && !w.saturated:
			return pattern{}, false
		case len(agreeing) == 0, w.agreesWith(agreeing[0]):
			agreeing = append(agreeing, w)
			evidence += w.length
		case w.multipleOf(agreeing[0]) < 2:
			others++
		}
		if len(agreeing) >= max(windows, others) && evidence >= lasting {
			return patternOf(agreeing), true
		}
	}
	return pattern{}, false
}

func patternOf(windows []window) pattern {
	var total window
	for _, w := range windows {
		total.length += w.length
		total.stall += w.stall
		total.work, total.largest = total.work.plus(w.work), total.largest.max(w.largest)
	}
	n := len(windows)
	p := pattern{window: total.length / time.Duration(n), stall: total.stall / time.Duration(n), largest: total.largest}
	for r, work := range total.work {
		// A provider lets the last request of a window overdraw it.
		p.rate[r] = (work - total.largest[r]) / total.length.Seconds()
		for _, w := range windows {
			p.spread[r] += math.Abs(w.work[r]-work/float64(n)) / work
		}
	}
	return p
}
