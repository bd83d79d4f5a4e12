package memtable

import (
	"github.com/sluice/sluice/internal/keys"
)

// minSampleKeys keeps the standard error of a count near 2%.
const minSampleKeys = 2048

// Measure estimates how many of the entries in span that a reader at seq sees pass a test, and their bytes.
//
// Each level of the skip list is a random sample of the one below. It walks the highest that has
// enough keys in span, so the work is bounded, and a short span is counted exactly.
func (m *Memtable) Measure(span keys.Span, seq keys.Seq, counts func(*keys.Entry) bool) (bytes, entries int64) {
	if seq < m.first {
		return 0, 0
	}
	m.inOrder.catchUp()
	var before [maxHeight]node
	m.inOrder.seek(span.Start, &before)
	var e keys.Entry
	for level := maxHeight - 1; level >= 0; level-- {
		if before[level] == nil {
			continue
		}
		sampled, weight := 0, int64(1)<<(levelBits*level)
		bytes, entries = 0, 0
		for n := m.inOrder.nextAt(before[level], level); n != nil && keys.Before(n.key(), span.End); n = m.inOrder.nextAt(n, level) {
			sampled++
			v := m.visible(n, seq)
			if v == nil || !span.Contains(n.key()) { // a later key may have been linked behind the seek
				continue
			}
			if e = m.entry(n, v); counts(&e) {
				bytes += weight * int64(len(e.Key)+len(e.Payload))
				entries += weight
			}
		}
		if sampled >= minSampleKeys {
			break
		}
	}
	return bytes, entries
}
