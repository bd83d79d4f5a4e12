package db

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/prefix"
)

// Prefixes says where the prefixes that scans ask for end. Tables then get a filter of their
// keys' prefixes, of 2 bytes or so for each. A Scan or an Iterator whose whole Range lies within one
// prefix reads only the sorted runs that hold it, and almost always none if no run does.
//
// It is saved with the store, and never changes what a read returns. Each table keeps the setting
// that it was written under, so a new one takes effect as tables are merged, or at once by Compact.
// Only the 16 shortest prefixes of a key count.
type Prefixes struct {
	EndBytes string // a prefix may end with any of these bytes, such as "/@"
	Lengths  []int  // or have one of these lengths
}

func (p Prefixes) rule() (prefix.Rule, error) {
	rule, err := prefix.NewRule(p.EndBytes, p.Lengths)
	if err != nil {
		return rule, fmt.Errorf("options: Prefixes.Lengths: %w", err)
	}
	return rule, nil
}

// Prefixes returns the setting that the store has, in ascending order.
func (d *DB) Prefixes() Prefixes {
	rule := d.tree.Manifest().Prefixes
	return Prefixes{rule.EndBytes, slices.Clone(rule.Lengths)}
}
