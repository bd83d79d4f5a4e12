package report

import (
	"math"
	"strconv"
	"time"
)

// Number formats v to three significant digits, as in 0.0123, 45.6, 7.89k or 1.2M.
func Number(v float64) string {
	if !finite(v) {
		return "–"
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	suffix := ""
	for _, larger := range []string{"k", "M", "G", "T"} {
		if math.Abs(v) >= 1000 {
			v, suffix = v/1000, larger
		}
	}
	return strconv.FormatFloat(v, 'f', -1, 32) + suffix
}

// Duration formats d to three significant digits, as in 850 µs, 12.3 ms or 2.9 s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Millisecond-time.Microsecond/2:
		return Number(float64(d)/float64(time.Microsecond)) + " µs"
	case d < time.Second-time.Millisecond/2:
		return Number(Millis(d)) + " ms"
	default:
		return Number(d.Seconds()) + " s"
	}
}

// Millis returns d in milliseconds, for a chart.
func Millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
