package volume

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

// Choose returns the volume for a table of about this size, which needs up to room.
func (p *Placer) Choose(bytes, room int64) *Volume {
	var best *Volume
	var bestLoad float64
	roomiest := p.set.Home
	for i, v := range p.set.All {
		if !v.TakesTables {
			continue
		}
		if v.FreeBytes() > roomiest.FreeBytes() {
			roomiest = v
		}
		load := float64(p.used[v.ID]+bytes/2) / p.weights[i]
		if v.FreeBytes() > room && (best == nil || load < bestLoad) {
			best, bestLoad = v, load
		}
	}
	if best == nil {
		return roomiest
	}
	return best
}

// Placed counts a finished table.
func (p *Placer) Placed(v *Volume, bytes int64) {
	p.used[v.ID] += bytes
	v.free.Add(-bytes)
}
