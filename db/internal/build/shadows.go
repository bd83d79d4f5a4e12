package build

import (
	"math/rand/v2"
	"sync"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/sstable"
)

// A new table's shadow is the older versions that its keys hide. It is estimated by asking the
// filters of the runs below about a sample of the keys. Filters that are in memory are asked about
// the whole sample. Asking the others costs a read each, so only a few such questions are put, and
// the answers are averaged over the store's recent tables.
const (
	bytesPerFilterRead, maxFilterReads = 256 << 10, 16 // for each table
	answersAveraged                    = 64
)

// unasked is a key that no filter in memory has, and the tables whose filters might.
type unasked struct {
	key     []byte
	tables  []*tree.Table
	entries []int64 // of their runs
}

// shadowBytes estimates how many bytes of older versions each key like the probes hides.
func (o *Output) shadowBytes(probes [][]byte, tableBytes int64) int64 {
	var hidden int64
	var open []unasked
	for _, key := range probes {
		bytes, rest := o.askMemory(key)
		hidden += bytes
		if bytes == 0 && len(rest.tables) > 0 {
			open = append(open, rest)
		}
	}
	if len(open) > 0 {
		for range min(1+tableBytes/bytesPerFilterRead, maxFilterReads) {
			o.overwrites.add(o.askVolume(open[rand.IntN(len(open))]))
		}
		for _, u := range open {
			hidden += int64(o.overwrites.share() * float64(entryBytes(u.tables[len(u.tables)-1], u.key)))
		}
	}
	return hidden / int64(max(len(probes), 1))
}

// askMemory returns the size of the version that key hides, or else the tables that were not asked.
func (o *Output) askMemory(key []byte) (bytes int64, rest unasked) {
	rest.key = key
	hash := sstable.Hash(key)
	for i := range o.below {
		table := o.below[i].Holding(key)
		if table == nil {
			continue
		}
		maybe, known := table.MayHold(o.ctx, key, hash)
		if maybe {
			return entryBytes(table, key), rest
		}
		if !known {
			rest.tables, rest.entries = append(rest.tables, table), append(rest.entries, o.below[i].Entries)
		}
	}
	return 0, rest
}

// askVolume reads one filter, chosen in proportion to the size of its run. On average
// the result is the number of u's tables that hold its key.
func (o *Output) askVolume(u unasked) float64 {
	var total int64
	for _, entries := range u.entries {
		total += entries
	}
	i := 0
	for at := rand.Int64N(total); at >= u.entries[i]; i++ {
		at -= u.entries[i]
	}
	// Whoever needs the data of a table that cannot be read will report that.
	if maybe, _ := u.tables[i].ReadFilter(o.ctx, u.key, sstable.Hash(u.key)); !maybe {
		return 0
	}
	return float64(total) / float64(u.entries[i])
}

func entryBytes(t *tree.Table, key []byte) int64 {
	return max(t.SummaryOffset/t.Entries, t.EntryBytes(key), 1)
}

// Overwrites is a moving average of askVolume's answers. The zero value knows of none.
type Overwrites struct {
	mu      sync.Mutex
	answers int
	mean    float64
}

func (v *Overwrites) add(answer float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answers = min(v.answers+1, answersAveraged)
	v.mean += (answer - v.mean) / float64(v.answers)
}

// share returns the part of new keys that are taken to hide an older version.
func (v *Overwrites) share() float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return min(v.mean, 1)
}
