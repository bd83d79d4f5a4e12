package ratelimit

import "time"

// Until a limit is known, heavy traffic spends each window in its first milliseconds,
// and the volume is silent for the rest. Work that takes several requests in turn, such
// as making a log file, then needs several windows. So as soon as a few windows agree, the
// gate paces a little above what they delivered. The stalls go on, and complete the
// pattern, but each is a small part of a window.
const (
	guessWindows = 2
	// guessStallShare is the least part of a window that stalls must take to be worth a guess.
	guessStallShare = 0.25
	// A guess exceeds the delivered rate by enough for stalls of guessStall, or by minGuessExcess.
	guessStall     = 3 * minStall
	minGuessExcess = 0.08
	// guessLife is how long a guess lasts, as a multiple of the time that a pattern needs.
	guessLife = 2
)

// guess is a pace that holds until a limit is adopted, or the time is up. The zero guess is none.
type guess struct {
	resource resource
	pace     float64
	until    time.Duration
}

// makeGuess reports whether the latest stall has led to a guess.
func (l *learner) makeGuess(now time.Duration) bool {
	if l.guess.pace > 0 {
		return false
	}
	p, ok := l.history.pattern(guessWindows, 0)
	if !ok || p.stall.Seconds() < guessStallShare*p.window.Seconds() {
		return false
	}
	r := l.blame(p)
	excess := max(guessStall.Seconds()/p.window.Seconds(), minGuessExcess)
	l.guess = guess{r, p.rate[r] * (1 + excess) / (1 - pacedMargin), now + guessLife*max(minWindows*p.window, minEvidence)}
	return true
}
