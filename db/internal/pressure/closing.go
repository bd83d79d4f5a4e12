package pressure

// cheapMergeShare: Close may have to flush a whole memtable, so merging this part of one adds little to its time.
const cheapMergeShare = 4

// Closing describes the merges of a store that has been written to, and is being closed.
// All figures are bytes of input.
type Closing struct {
	MergedWhileOpen int64
	MergedSince     int64 // closing began
	NextBytes       int64 // of the most urgent merge that is left
}

// MustMerge reports whether Close should carry out a step of the next merge. A store that was open long
// enough to merge abandons it, since pacing holds such a store within its bounds. Any other does
// what is cheap, and if its writers are being slowed, one step at any price.
func (p *Pace) MustMerge(c Closing) bool {
	if c.MergedWhileOpen > max(p.closingBytes, p.cheapBytes) {
		return false
	}
	if c.MergedSince+c.NextBytes <= p.cheapBytes {
		return true
	}
	return p.Debt > 0 && c.MergedSince == 0
}

// ClosingStepBytes returns the size of that step, which Close cannot cut short.
func (p *Pace) ClosingStepBytes() int64 { return max(p.closingBytes/2, p.cheapBytes) }
