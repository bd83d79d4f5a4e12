package ratelimit

import (
	"fmt"
	"strings"
	"time"
)

// Mode says which buckets limit requests, and how they refill. All but Paced are
// there for comparison: they take a zero Budget field as no limit, and never adapt.
type Mode int

const (
	Paced    Mode = iota // both buckets, refilled continuously
	None                 // no limit; requests are only counted
	IOPS1s               // operations only, refilled once a second
	Dual1s               // both buckets, refilled once a second
	Dual20ms             // both buckets, refilled every 20 ms
)

// Modes lists every Mode, from the least control to the most.
var Modes = []Mode{None, IOPS1s, Dual1s, Dual20ms, Paced}

const (
	// pacedMargin leaves room in the provider's window for one burst.
	pacedMargin = 0.02
	// steppedMargin is the margin of the case study.
	steppedMargin = 0.10
)

var modeTraits = [...]struct {
	name   string
	limits [resources]bool
	refill time.Duration // 0 is continuous
	margin float64
}{
	Paced:    {"paced", [resources]bool{operations: true, bandwidth: true}, 0, pacedMargin},
	None:     {name: "none"},
	IOPS1s:   {"iops-1s", [resources]bool{operations: true}, time.Second, steppedMargin},
	Dual1s:   {"dual-1s", [resources]bool{operations: true, bandwidth: true}, time.Second, steppedMargin},
	Dual20ms: {"dual-20ms", [resources]bool{operations: true, bandwidth: true}, 20 * time.Millisecond, steppedMargin},
}

func (m Mode) valid() bool { return m >= 0 && int(m) < len(modeTraits) }

// String returns "none", "iops-1s", "dual-1s", "dual-20ms" or "paced".
func (m Mode) String() string {
	if !m.valid() {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return modeTraits[m].name
}

// MarshalText returns String, or an error for an unknown Mode.
func (m Mode) MarshalText() ([]byte, error) {
	return []byte(m.String()), Config{Mode: m}.Validate()
}

// UnmarshalText reads the name of a Mode, in any letter case. It leaves m alone on an error.
func (m *Mode) UnmarshalText(text []byte) error {
	for _, mode := range Modes {
		if strings.EqualFold(strings.TrimSpace(string(text)), mode.String()) {
			*m = mode
			return nil
		}
	}
	return fmt.Errorf("unknown limiter mode %q; want one of %v", text, Modes)
}

// Config chooses how a Limiter spends its budget. The zero Config is the best one.
type Config struct {
	Mode Mode
	// Margin is the fraction of the budget left unused. 0 is the mode's default:
	// 0.02 for Paced and 0.1 for the others.
	Margin float64
}

// Validate reports an unknown Mode, or a Margin that is not a fraction.
func (c Config) Validate() error {
	if !c.Mode.valid() {
		return fmt.Errorf("limiter: unknown %v; want one of %v", c.Mode, Modes)
	}
	if c.Margin >= 0 && c.Margin < 1 {
		return nil
	}
	return fmt.Errorf("limiter: Margin is %v; want a fraction from 0 to below 1, such as 0.1", c.Margin)
}
