package cache

import "github.com/sluice/sluice/internal/arena"

// ghosts remembers, roughly, which entries left Probation unused, and when.
type ghosts struct {
	memory []byte
	slots  []ghost
	clock  uint16 // segments evicted from Probation
}

type ghost struct{ fingerprint, time uint16 }

// tick advances the clock, and keeps about one slot for each entry in the shard.
func (g *ghosts) tick(a *arena.Arena, entries int) {
	g.clock++
	if entries >= 2*len(g.slots) {
		g.free(a)
		g.memory, g.slots = borrowSlice[ghost](a, max(entries, minSlots))
	}
}

func (g *ghosts) free(a *arena.Arena) {
	if g.memory != nil {
		a.Free(g.memory)
	}
	g.memory, g.slots = nil, nil
}

func (g *ghosts) slot(hash uint32) *ghost { return &g.slots[uint64(hash)*uint64(len(g.slots))>>32] }

func (g *ghosts) remember(hash uint32) { *g.slot(hash) = ghost{uint16(hash) | 1, g.clock} }

// recall reports whether the entry left within the last span segments.
func (g *ghosts) recall(hash uint32, span int32) bool {
	if len(g.slots) == 0 {
		return false
	}
	s := g.slot(hash)
	return s.fingerprint == uint16(hash)|1 && int32(g.clock-s.time) <= span
}
