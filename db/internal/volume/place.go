package volume

import (
	"cmp"
	"math"
	"slices"
)

// Placer chooses volumes for the tables of one job, so that each volume's share of
// the bytes, and hence of the reads, follows its share of the operations.
type Placer struct {
	set     *Set
	used    map[uint64]int64
	weights []float64
}

// Placer starts from the bytes that each volume will still hold after the job, by id.
func (s *Set) Placer(used map[uint64]int64) *Placer {
	p := &Placer{set: s, used: used, weights: make([]float64, len(s.All))}
	known := true
	for i, v := range s.All {
		p.weights[i] = float64(v.Limiter.Stats().Effective.IOPS)
		known = known && (p.weights[i] > 0 || !v.TakesTables)
	}
	for i := range p.weights {
		if !known {
			p.weights[i] = 1
		}
	}
	return p
}

// MinTableBytes is the smallest size at which a table is ended for its volume's sake.
const MinTableBytes = 128 << 10

// Keep sets the free space that new tables leave on v: bytes unless no volume has any
// more, and logBytes besides while another volume has room.
func (v *Volume) Keep(bytes, logBytes int64) {
	v.keep.Store(bytes)
	v.keepForLog.Store(logBytes)
}

func (v *Volume) tableRoom() int64 { return v.FreeBytes() - v.keep.Load() }

// Choose returns the volume for a table of about this size, which needs up to room,
// and the size at which the table must end so as not to overfill it.
func (p *Placer) Choose(bytes, room int64) (_ *Volume, maxBytes int64) {
	var takers []*Volume
	var best *Volume
	var bestLoad float64
	for i, v := range p.set.All {
		if !v.TakesTables {
			continue
		}
		takers = append(takers, v)
		load := float64(p.used[v.ID]+bytes/2) / p.weights[i]
		hasRoom := v.tableRoom()-v.keepForLog.Load() > room
		if hasRoom && (best == nil || load < bestLoad) {
			best, bestLoad = v, load
		}
	}
	if len(takers) == 1 {
		return takers[0], math.MaxInt64
	}
	if best == nil {
		best = mostOf(takers, (*Volume).tableRoom)
	}
	if best.tableRoom() < 2*MinTableBytes {
		best = mostOf(takers, (*Volume).FreeBytes)
	}
	return best, max(best.tableRoom()/2, MinTableBytes)
}

func mostOf(volumes []*Volume, measure func(*Volume) int64) *Volume {
	return slices.MaxFunc(volumes, func(a, b *Volume) int { return cmp.Compare(measure(a), measure(b)) })
}

// Placed counts a finished table.
func (p *Placer) Placed(v *Volume, bytes int64) {
	p.used[v.ID] += bytes
	v.Took(bytes)
}
