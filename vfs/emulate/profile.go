package emulate

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// Profile describes a cloud volume.
type Profile struct {
	BytesPerSec, IOPS         int64         // shared by reads and writes; 0 is no limit
	Window                    time.Duration // the provider grants both budgets this much at a time; 0 is a second
	OpBytes                   int           // the most bytes billed as one operation; 0 is MaxRequestBytes
	ReadLatency, WriteLatency time.Duration // means, without the time on the link
}

const (
	profileForm = "MB/s,IOPS,WINDOW_MS,OP_KiB,READ_US,WRITE_US"

	// maxProfileFigure keeps each figure of that form from overflowing in its unit.
	maxProfileFigure = 1e9
	maxOpKiB         = 1 << 20
)

// namedProfiles have the limits of the budgets with the same names. gp3-5000, which is
// not a budget's name, is the gp3 volume of the paper that the study follows.
var namedProfiles = map[string]Profile{
	"gp3":      {125 << 20, 3_000, time.Second, vfs.MaxRequestBytes, 600 * time.Microsecond, 900 * time.Microsecond},
	"pl0":      {180e6, 5_000, 100 * time.Millisecond, vfs.MaxRequestBytes, 400 * time.Microsecond, 400 * time.Microsecond},
	"pl3":      {1_100e6, 105_000, 100 * time.Millisecond, vfs.MaxRequestBytes, 200 * time.Microsecond, 200 * time.Microsecond},
	"gp3-5000": {130e6, 5_000, time.Second, vfs.MaxRequestBytes, 600 * time.Microsecond, 900 * time.Microsecond},
	"io2":      {3_100e6, 100_000, time.Second, vfs.MaxRequestBytes, 300 * time.Microsecond, 400 * time.Microsecond},
}

// profileFields are those of profileForm. A unit converts one to Profile's.
var profileFields = [...]struct {
	name              string
	unit, least, most float64
}{
	{"MB/s", 1e6, 0.001, maxProfileFigure},
	{"IOPS", 1, 1, maxProfileFigure},
	{"WINDOW_MS", float64(time.Millisecond), 0.001, maxProfileFigure},
	{"OP_KiB", 1 << 10, 0.5, maxOpKiB},
	{"READ_US", float64(time.Microsecond), 0, maxProfileFigure},
	{"WRITE_US", float64(time.Microsecond), 0, maxProfileFigure},
}

// ParseProfile reads a name (pl0, pl3, gp3, gp3-5000 or io2) or six figures, as in
// "180,5000,100,256,400,400": MB/s, IOPS, the window in milliseconds, the KiB billed
// as one operation, and the latencies of a read and a write in microseconds.
func ParseProfile(s string) (Profile, error) {
	if p, ok := namedProfiles[strings.ToLower(strings.TrimSpace(s))]; ok {
		return p, nil
	}
	texts := strings.Split(s, ",")
	if len(texts) != len(profileFields) {
		return Profile{}, fmt.Errorf("unknown volume profile %q: want pl0, pl3, gp3, gp3-5000, io2 or %s", s, profileForm)
	}
	var v [len(profileFields)]int64
	for i, field := range profileFields {
		figure, err := strconv.ParseFloat(strings.TrimSpace(texts[i]), 64)
		inRange := figure >= field.least && figure <= field.most
		if err != nil || !inRange {
			return Profile{}, fmt.Errorf("volume profile %q: %s is %q, want a number from %v to %.0f",
				s, field.name, texts[i], field.least, field.most)
		}
		v[i] = int64(math.Round(figure * field.unit))
	}
	return Profile{v[0], v[1], time.Duration(v[2]), int(v[3]), time.Duration(v[4]), time.Duration(v[5])}, nil
}

// String returns the profile's name if it has one, and otherwise its six figures.
func (p Profile) String() string {
	for name, named := range namedProfiles {
		if p == named {
			return name
		}
	}
	var texts []string
	for i, v := range []int64{p.BytesPerSec, p.IOPS, int64(p.Window), int64(p.OpBytes), int64(p.ReadLatency), int64(p.WriteLatency)} {
		texts = append(texts, strconv.FormatFloat(float64(v)/profileFields[i].unit, 'f', -1, 64))
	}
	return strings.Join(texts, ",")
}

// MarshalText is String, for JSON and flags.
func (p Profile) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText is ParseProfile, for JSON and flags.
func (p *Profile) UnmarshalText(text []byte) (err error) {
	*p, err = ParseProfile(string(text))
	return err
}

// Budget returns what the provider would sell this volume as.
func (p Profile) Budget() ratelimit.Budget {
	return ratelimit.Budget{BytesPerSec: p.BytesPerSec, IOPS: p.IOPS, OpBytes: p.OpBytes}
}
