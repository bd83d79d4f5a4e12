package compaction

import (
	"bytes"
	"slices"
)

// A slice is halved when it holds over a sixth of the bytes, and two neighbours are
// joined when they hold under a tenth. More slices would make merges and their spare
// space smaller, but every flush writes a file for each.
const (
	SplitShare = 6
	joinShare  = 10
)

// Sample stands for some bytes near a key.
type Sample struct {
	Key   []byte
	Bytes int64
}

// Refence returns fences that suit the data, moving as few as it can, since a table
// that crosses one ties two slices together. It reorders samples.
func Refence(fences [][]byte, samples []Sample, minSliceBytes int64) [][]byte {
	slices.SortFunc(samples, func(a, b Sample) int { return bytes.Compare(a.Key, b.Key) })
	total := weigh(samples)
	limit := max(total/SplitShare, 2*minSliceBytes)
	var kept [][]byte
	from := 0
	for i, fence := range fences {
		at, end := firstAt(samples, fence), len(samples)
		if i+1 < len(fences) {
			end = firstAt(samples, fences[i+1])
		}
		if weigh(samples[from:end]) >= max(total/joinShare, minSliceBytes) && at > from {
			kept, from = append(split(kept, samples[from:at], limit), fence), at
		}
	}
	return split(kept, samples[from:], limit)
}

// split appends the fences that halve samples until no part is over limit.
func split(fences [][]byte, samples []Sample, limit int64) [][]byte {
	total := weigh(samples)
	if total <= limit {
		return fences
	}
	middle := 0
	for seen := int64(0); middle < len(samples)-1 && 2*seen+samples[middle].Bytes < total; middle++ {
		seen += samples[middle].Bytes
	}
	key := samples[middle].Key
	if middle = firstAt(samples, key); middle == 0 {
		return fences
	}
	return split(append(split(fences, samples[:middle], limit), key), samples[middle:], limit)
}

func firstAt(samples []Sample, key []byte) int {
	i, _ := slices.BinarySearchFunc(samples, key, func(s Sample, key []byte) int { return bytes.Compare(s.Key, key) })
	return i
}

func weigh(samples []Sample) (total int64) {
	for _, s := range samples {
		total += s.Bytes
	}
	return total
}
