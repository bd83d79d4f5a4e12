package ratelimit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

const (
	// NoLimit, as a Budget's BytesPerSec or IOPS, is neither limited nor learned.
	NoLimit = -1

	// DefaultOpBytes is the most that AWS and Azure bill as one operation.
	DefaultOpBytes = 256 << 10

	// minOpBytes is one sector. Anything less is a mistaken unit.
	minOpBytes = 512
)

// Budget is what a volume may do, as its provider sells it. The limiter keeps
// its own margin. The zero Budget is learned from the volume.
type Budget struct {
	BytesPerSec int64 // reads and writes together; 0 is learned
	IOPS        int64 // reads and writes together; 0 is learned
	OpBytes     int   // most bytes billed as one operation; 0 is DefaultOpBytes
}

// Unlimited never delays a request and never learns a limit.
var Unlimited = Budget{BytesPerSec: NoLimit, IOPS: NoLimit}

var namedBudgets = map[string]Budget{
	"auto":      {},
	"unlimited": Unlimited,
	"gp3":       {BytesPerSec: 125 << 20, IOPS: 3000},
	"io2":       {BytesPerSec: 3100e6, IOPS: 100_000},
	"pl0":       {BytesPerSec: 180e6, IOPS: 5000},
	"pl3":       {BytesPerSec: 1100e6, IOPS: 105_000},
}

func (b Budget) opBytes() int { return cmp.Or(b.OpBytes, DefaultOpBytes) }

// Validate reports a field that no volume could have.
func (b Budget) Validate() error {
	switch {
	case b.BytesPerSec < NoLimit:
		return fmt.Errorf("budget: BytesPerSec is %d; want a positive rate, 0 to learn it, or NoLimit", b.BytesPerSec)
	case b.IOPS < NoLimit:
		return fmt.Errorf("budget: IOPS is %d; want a positive rate, 0 to learn it, or NoLimit", b.IOPS)
	case b.OpBytes != 0 && b.OpBytes < minOpBytes:
		return fmt.Errorf("budget: OpBytes is %d; want at least %d, or 0 for 256 KiB", b.OpBytes, minOpBytes)
	}
	return nil
}

var (
	namePattern = regexp.MustCompile(`^([a-z]+\d?)(?:\s*,\s*|\s+|$)`)
	termPattern = regexp.MustCompile(`^(?:unlimited[\s-]*(bandwidth|iops)|` +
		`((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)\s*(?:(k?)\s*iops|((?:[kmgt]i?)?b)\s*/\s*(s|op)))` +
		`(?:\s*,\s*|\s+|$)`)
)

// Parse reads a budget: an optional name, then figures that override it,
// separated by commas or spaces, in any letter case.
//
//	gp3                                 the AWS baseline, at any size: 125MiB/s,3000iops
//	io2, pl0, pl3                       one size of a volume whose limits depend on its size
//	unlimited                           Unlimited
//	auto, or nothing                    the zero Budget
//	180MB/s, 125MiB/s                   BytesPerSec
//	5000iops, 16k iops                  IOPS
//	16KiB/op                            OpBytes
//	unlimited-bandwidth, unlimited-iops NoLimit for one field
func Parse(s string) (Budget, error) {
	b, err := parse(strings.ToLower(strings.Join(strings.Fields(s), " ")))
	if err != nil {
		return Budget{}, fmt.Errorf("budget %q: %w", s, err)
	}
	return b, nil
}

func parse(s string) (Budget, error) {
	var named, stated Budget
	if m := namePattern.FindStringSubmatch(s); m != nil && !termPattern.MatchString(s) {
		if b, ok := namedBudgets[m[1]]; ok {
			named, s = b, s[len(m[0]):]
		}
	}
	var opBytes int64
	fields := map[string]*int64{"bandwidth": &stated.BytesPerSec, "s": &stated.BytesPerSec, "op": &opBytes}
	for s != "" {
		m := termPattern.FindStringSubmatch(s)
		if m == nil {
			return Budget{}, fmt.Errorf("cannot read %q; want gp3, io2, pl0, pl3, auto, unlimited, or figures such as 180MB/s,5000iops,256KiB/op", s)
		}
		term, unlimited, number, unit, per := strings.TrimRight(m[0], ", "), m[1], m[2], m[3]+m[4], m[5]
		field := cmp.Or(fields[unlimited+per], &stated.IOPS)
		if *field != 0 {
			return Budget{}, fmt.Errorf("%q repeats a figure given before it", term)
		}
		*field, s = NoLimit, s[len(m[0]):]
		if unlimited == "" {
			n, err := humanize.ParseBigBytes(number + unit)
			if err != nil || !n.IsInt64() || n.Sign() == 0 {
				return Budget{}, fmt.Errorf("%q is out of range; leave a figure out to have it learned", term)
			}
			*field = n.Int64()
		}
	}
	if opBytes != 0 && (opBytes < minOpBytes || opBytes > math.MaxInt) {
		return Budget{}, errors.New("an operation is at least 512 bytes")
	}
	return Budget{cmp.Or(stated.BytesPerSec, named.BytesPerSec), cmp.Or(stated.IOPS, named.IOPS), int(opBytes)}, nil
}

// String returns text that Parse turns back into exactly b, if b is valid.
func (b Budget) String() string {
	if b == Unlimited {
		return "unlimited"
	}
	var terms []string
	if b.BytesPerSec == NoLimit {
		terms = append(terms, "unlimited-bandwidth")
	} else if b.BytesPerSec != 0 {
		terms = append(terms, exactSize(b.BytesPerSec)+"/s")
	}
	if b.IOPS == NoLimit {
		terms = append(terms, "unlimited-iops")
	} else if b.IOPS != 0 {
		terms = append(terms, fmt.Sprintf("%diops", b.IOPS))
	}
	if b.OpBytes != 0 {
		terms = append(terms, exactSize(int64(b.OpBytes))+"/op")
	}
	return cmp.Or(strings.Join(terms, ","), "auto")
}

// exactSize writes n in the largest unit that loses nothing.
func exactSize(n int64) string {
	for _, unit := range []struct {
		name  string
		bytes int64
	}{{"MiB", 1 << 20}, {"MB", 1e6}, {"KiB", 1 << 10}, {"kB", 1e3}} {
		if n%unit.bytes == 0 {
			return strconv.FormatInt(n/unit.bytes, 10) + unit.name
		}
	}
	return strconv.FormatInt(n, 10) + "B"
}

// MarshalText returns String, or the error of Validate.
func (b Budget) MarshalText() ([]byte, error) {
	return []byte(b.String()), b.Validate()
}

// UnmarshalText is Parse. It leaves b alone on an error.
func (b *Budget) UnmarshalText(text []byte) error {
	parsed, err := Parse(string(text))
	if err == nil {
		*b = parsed
	}
	return err
}
