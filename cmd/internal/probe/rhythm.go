package probe

import (
	"math"
	"math/cmplx"
	"slices"
	"time"

	"gonum.org/v1/gonum/dsp/fourier"
)

const (
	// Windows outside this range are not looked for. Below it a provider
	// cannot be told from the kernel's tick; above it too few fit in a trace.
	minWindow = 4500 * time.Microsecond
	maxWindow = 4200 * time.Millisecond

	// The spectrum is taken over spectrumBins of binWidth: several times the
	// length of a trace, so that no peak falls between two frequencies.
	binWidth     = 500 * time.Microsecond
	spectrumBins = 1 << 17

	// Short bursts make overtones as loud as the fundamental. A lower peak with
	// fundamentalShare of the loudest one's height is therefore preferred.
	fundamentalShare = 0.8
	// overtones sharpen the period, the nth by n times.
	overtones = 24
)

// findPeriod returns the period at which completions bunch the most. A provider's
// clock is regular and a scheduler's delays are not, so noise hardly moves it.
func findPeriod(t trace) time.Duration {
	counts := make([]float64, bucketsIn(overloadTime-settleTime))
	for _, s := range t.between(settleTime, overloadTime) {
		counts[bucketsIn(s.done-settleTime)]++
	}
	average := mean(counts)
	padded := make([]float64, spectrumBins)
	for i, count := range counts {
		padded[i] = count - average
	}
	height := make([]float64, spectrumBins/2+1) // by cycles in the padded length
	for i, c := range fourier.NewFFT(spectrumBins).Coefficients(nil, padded) {
		height[i] = cmplx.Abs(c)
	}

	const padLength = spectrumBins * binWidth
	lowest, highest := int(padLength/maxWindow), int(padLength/minWindow)
	loudest := slices.Max(height[lowest : highest+1])
	isLoudPeak := func(i int) bool { return height[i] >= fundamentalShare*loudest && height[i] >= height[i+1] }
	peak := lowest
	for peak < highest && !isLoudPeak(peak) {
		peak++
	}

	cycles, best := float64(peak), 0.0
	for step := -2 * overtones; step <= 2*overtones; step++ {
		candidate := float64(peak) + float64(step)/(2*overtones)
		var sum float64
		for n := 1.0; n <= overtones && int(n*candidate)+1 < len(height); n++ {
			i, fraction := math.Modf(n * candidate)
			sum += (1-fraction)*height[int(i)] + fraction*height[int(i)+1]
		}
		if sum > best {
			cycles, best = candidate, sum
		}
	}
	return time.Duration(float64(padLength) / cycles)
}

func bucketsIn(d time.Duration) int { return int(d / binWidth) }

// bunching says where in the period completions gather. Its angle is the phase.
// Its length runs from 0, for an even spread or a phase that wanders, to 1, for
// all at one instant. It is a median over the trace, so one hang counts for nothing.
func bunching(t trace, period time.Duration) complex128 {
	span := wholePeriods(minSpan, period)
	var parts []complex128
	var total complex128
	for from := settleTime; from+span <= overloadTime; from += span {
		var sum complex128
		part := t.between(from, from+span)
		for _, s := range part {
			sum += cmplx.Rect(1/float64(len(part)), 2*math.Pi*float64(s.done%period)/float64(period))
		}
		parts = append(parts, sum)
		total += sum
	}
	phase := cmplx.Phase(total)
	lengths := make([]float64, len(parts))
	for i, part := range parts {
		lengths[i] = max(0, real(part*cmplx.Rect(1, -phase)))
	}
	return cmplx.Rect(median(lengths), phase)
}

// wholePeriods rounds d up to a multiple of period, if there is one.
func wholePeriods(d, period time.Duration) time.Duration {
	if period == 0 {
		return d
	}
	return (d + period - 1) / period * period
}
