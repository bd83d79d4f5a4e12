package tree

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

// Expired reports whether e has expired for a reader at m. If it has, it stays
// expired for every later reader, whatever the clock does.
func (t *Tree) Expired(e *keys.Entry, m *Moment) bool {
	if e.Payload.Deadline() == 0 {
		return false
	}
	horizon := m.Horizon
	if horizon.Now == 0 { // only a cached record that has outlived its table's copy
		horizon = t.Clock.Horizon()
	}
	return t.Clock.Expired(e, horizon, m.Seq)
}

// ExpiryUnsaved reports whether readers have found values expired that the manifest does not mark so.
func (t *Tree) ExpiryUnsaved() bool { return !slices.Equal(t.Clock.Seen(), t.Manifest().Expired) }
