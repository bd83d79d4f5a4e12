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
	// The short average notices soon when overwrites begin, and the long one steadies it.
	shortAverage, longAverage = 8, 64
)

// unasked is a key that no filter in memory has, and the tables whose filters might.
type unasked struct {
	key     []byte
	tables  []*tree.Table
	entries []int64 // of their runs
}

// shadowOf estimates what merging a new table to the bottom would free, besides its tombstones.
// Its Adds take addBytes.
func (o *Output) shadowOf(table *tree.Table, probes [][]byte, addBytes int64) int64 {
	below := o.below
	if o.onTop {
		v, err := o.tree.Tables()
		if err != nil {
			return 0 // the store is closed, and the table will not be used
		}
		defer o.tree.Drop(v)
		below = v.Runs
	}
	each := o.hiddenByEach(probes, below, table.Bytes)
	// An Add makes no garbage of its base. A merge frees only the Add itself.
	hidden := each*(table.Entries-table.Adds) + min(each*table.Adds, addBytes)
	// As much of its summary and padding goes too, which matters in a tiny table.
	part := min(float64(hidden)/float64(table.SummaryOffset), 1)
	return hidden + int64(part*float64(table.Bytes-table.SummaryOffset))
}

// hiddenByEach estimates how many bytes of older versions each key like the probes hides.
func (o *Output) hiddenByEach(probes [][]byte, below []tree.Run, tableBytes int64) int64 {
	var hidden int64
	var open []unasked
	for _, key := range probes {
		bytes, rest := o.askMemory(key, below)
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
func (o *Output) askMemory(key []byte, below []tree.Run) (bytes int64, rest unasked) {
	rest.key = key
	hash := sstable.Hash(key)
	for i := range below {
		table := below[i].Holding(key)
		if table == nil {
			continue
		}
		maybe, known := table.MayHold(o.ctx, key, hash)
		if maybe {
			return entryBytes(table, key), rest
		}
		if !known {
			rest.tables, rest.entries = append(rest.tables, table), append(rest.entries, below[i].Entries)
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
	mu             sync.Mutex
	answers        int
	recent, steady float64
}

func (v *Overwrites) add(answer float64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.answers++
	v.recent += (answer - v.recent) / float64(min(v.answers, shortAverage))
	v.steady += (answer - v.steady) / float64(min(v.answers, longAverage))
}

// share returns the part of new keys that are taken to hide an older version. It errs on the high side, since space is bounded by it.
func (v *Overwrites) share() float64 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return min(max(v.recent, v.steady), 1)
}
