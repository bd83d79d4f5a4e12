package shape

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/ycsb"
)

// The model of a social graph's store in Cao and others, "Characterizing, Modeling, and Benchmarking
// RocksDB Key-Value Workloads at Facebook" (FAST 2020), with the bounds that RocksDB's db_bench gives it.
var mixgraphShape = Shape{
	Name: "mixgraph", About: "a social graph", dataset: "medium", itemBytes: graphKeyBytes + 36, program: newMixgraph,
}

const (
	graphKeyBytes      = 48
	graphMinValueBytes = 10
	graphRanges        = 30
	graphMaxScan       = 10_000
)

type mixgraph struct {
	items int64
	heat  [graphRanges]float64 // the weight of each key range and those hotter than it
}

func newMixgraph(items int64) program {
	m := &mixgraph{items: items}
	var sum float64
	for i := range m.heat {
		rank := float64(i + 1)
		sum += 14.18*math.Exp(-2.917*rank) + 0.0164*math.Exp(-0.08082*rank)
		m.heat[i] = sum
	}
	return m
}

// choose picks a key range by its heat, and a key within it by a power law.
func (m *mixgraph) choose(c *client) int64 {
	rangeRank, _ := slices.BinarySearch(m.heat[:], c.random.Float64()*m.heat[graphRanges-1])
	keyRank := int64(math.Pow(c.random.Float64()/0.002312, 1/0.3467))
	rangeItems := m.items / graphRanges
	place := int64(rangeRank * 7 % graphRanges) // so that the hottest ranges are not neighbours
	return place*rangeItems + int64(hash(keyRank)%uint64(rangeItems))
}

func graphKey(dst []byte, item int64) []byte {
	const padding = "00000000000000000000000000000000"
	return append(appendHex(dst[:0], uint64(item)), padding...)
}

func graphValueBytes(item int64) int {
	return int(min(max(pareto(fraction(item), 0.2615, 25.45), graphMinValueBytes), maxValueBytes))
}

func (m *mixgraph) fill(c *client, item int64) {
	c.key = graphKey(c.key, item)
	c.put(c.valueOf(c.key, graphValueBytes(item)), time.Time{})
}

func (m *mixgraph) step(c *client) (ycsb.Kind, error) {
	item := m.choose(c)
	c.key = graphKey(c.key, item)
	switch percent := c.random.IntN(100); {
	case percent < 85:
		return ycsb.Read, c.getChecked(graphValueBytes(item))
	case percent < 85+14:
		m.fill(c, item)
		return ycsb.Update, c.commit()
	}
	return ycsb.Scan, m.scan(c, item)
}

// scan checks every key, and the first value: the cost of checking them all would hide the engine's.
func (m *mixgraph) scan(c *client, first int64) error {
	length := 1 + int64(math.Mod(pareto(1-c.random.Float64(), 2.517, 14.236), graphMaxScan))
	next, want := first, make([]byte, graphKeyBytes)
	records := scanCheck{check: func(key, value []byte) error {
		item := next
		next++
		if !bytes.Equal(key, graphKey(want, item)) {
			return errWrongKey(key)
		}
		if item > first {
			return nil
		}
		return c.check(key, value, graphValueBytes(item))
	}}
	return records.end(c.store.Scan(c.ctx, c.key, int(length), records.yield), int(min(length, m.items-first)))
}
