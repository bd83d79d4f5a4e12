package ratelimit

import (
	"slices"
	"time"
)

// flights holds the start times of the requests now at the device, oldest first.
type flights []time.Duration

func (f *flights) add(start time.Duration) {
	*f = append(*f, start)
}

func (f *flights) remove(start time.Duration) {
	i := slices.Index(*f, start)
	*f = slices.Delete(*f, i, i+1)
}

func (f flights) oldest(now time.Duration) time.Duration {
	if len(f) == 0 {
		return 0
	}
	return now - f[0]
}
