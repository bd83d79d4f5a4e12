package study

import "time"

// Progress is how far a study has come.
type Progress struct {
	Step, Steps   int // Step counts from 1
	Label         string
	Elapsed, Left time.Duration // Left is an estimate
}

// forecast estimates the time left from the steps that have finished.
type forecast struct {
	steps []step
	took  []time.Duration // by each finished step
}

// left returns the time to the end of the last step, when the first unfinished
// one has run for elapsed and done fraction of its work.
func (f *forecast) left(elapsed time.Duration, fraction float64) (left time.Duration) {
	for i, s := range f.steps[len(f.took):] {
		expected := f.expected(s)
		if i == 0 { // Trust the step's own pace as far as it has come.
			expected = time.Duration((1 - fraction) * (float64(elapsed) + (1-fraction)*float64(expected)))
		}
		left += expected
	}
	return left
}

// expected returns the mean time of the finished steps of s's kind, or else its guess.
func (f *forecast) expected(s step) time.Duration {
	var sum, count time.Duration
	for i, took := range f.took {
		if f.steps[i].kind == s.kind {
			sum, count = sum+took, count+1
		}
	}
	if count == 0 {
		return s.guess
	}
	return sum / count
}
