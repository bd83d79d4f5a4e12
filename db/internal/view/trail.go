package view

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// A trail drops its older half when it reaches either bound. So walking off its far end, which
// costs a seek in every run, comes only after many steps or after copying as much as a seek does.
const maxTrailEntries, maxTrailBytes = 512, 256 << 10

// trail is copies of neighbouring live entries, in the order in which a walker passed them.
type trail struct {
	entries     []trailEntry
	data, spare []byte
}

// trailEntry locates a key and its payload in a trail's data.
type trailEntry struct{ start, keyEnd, end int32 }

func (t *trail) len() int { return len(t.entries) }

func (t *trail) at(i int) (key []byte, payload keys.Payload) {
	e := t.entries[i]
	return t.data[e.start:e.keyEnd], t.data[e.keyEnd:e.end]
}

func (t *trail) clear() { t.entries, t.data = t.entries[:0], t.data[:0] }

func (t *trail) reverse() { slices.Reverse(t.entries) }

// push adds the next entry. One that is too large to be worth copying empties the trail, which may have no gap.
func (t *trail) push(key []byte, payload keys.Payload) {
	size := len(key) + len(payload)
	if size > maxTrailBytes/2 {
		t.clear()
		return
	}
	for len(t.entries) == maxTrailEntries || len(t.data)+size > maxTrailBytes {
		t.dropOlderHalf()
	}
	start := len(t.data)
	t.data = append(append(t.data, key...), payload...)
	t.entries = append(t.entries, trailEntry{int32(start), int32(start + len(key)), int32(len(t.data))})
}

func (t *trail) dropOlderHalf() {
	t.entries, t.spare = slices.Delete(t.entries, 0, (len(t.entries)+1)/2), t.spare[:0]
	for i, e := range t.entries {
		shift := int32(len(t.spare)) - e.start
		t.spare = append(t.spare, t.data[e.start:e.end]...)
		t.entries[i] = trailEntry{e.start + shift, e.keyEnd + shift, e.end + shift}
	}
	t.data, t.spare = t.spare, t.data
}

// bytes returns the memory that t keeps between uses.
func (t *trail) bytes() int { return cap(t.data) + cap(t.spare) }
