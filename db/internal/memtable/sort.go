package memtable

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/sluice/sluice/internal/keys"
)

// minRadixItems is where counting begins to beat comparing.
const minRadixItems = 64

// item is a node to be sorted.
type item struct {
	prefix  [8]byte
	address address
}

// newItems returns memory from the arena for n items, which the caller must free. The
// slice is empty, and its capacity leaves sort as much again to work in.
func (s *nodes) newItems(n int) ([]byte, []item) {
	memory := s.arena.Alloc(max(2*n*int(unsafe.Sizeof(item{})), s.arena.ChunkBytes()))
	return memory, unsafe.Slice((*item)(unsafe.Pointer(&memory[0])), 2*n)[:0]
}

// sort orders items by key. It sorts by the eight bytes after those that all keys
// share, so that it seldom has to fetch a node, and then sorts the ties likewise.
func (s *nodes) sort(items, spare []item) {
	key := func(it item) []byte { return s.node(it.address).key() }
	if len(items) >= minRadixItems {
		shared := key(items[0])
		for _, it := range items {
			shared = shared[:keys.SharedPrefix(shared, key(it))]
		}
		for i, it := range items {
			items[i].prefix = [8]byte{}
			copy(items[i].prefix[:], key(it)[len(shared):])
		}
		radixSort(items, spare[:len(items)])
	}
	if len(items) < minRadixItems || items[0].prefix == items[len(items)-1].prefix {
		slices.SortFunc(items, func(a, b item) int { return bytes.Compare(key(a), key(b)) })
		return
	}
	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].prefix == items[0].prefix {
			n++
		}
		if n > 1 {
			s.sort(items[:n], spare)
		}
		items = items[n:]
	}
}

// radixSort makes an even number of passes, so the result ends in items.
func radixSort(items, spare []item) {
	for digit := len(item{}.prefix) - 1; digit >= 0; digit-- {
		var next [256]int
		for i := range items {
			next[items[i].prefix[digit]]++
		}
		total := 0
		for b, count := range next {
			next[b], total = total, total+count
		}
		for i := range items {
			b := items[i].prefix[digit]
			spare[next[b]] = items[i]
			next[b]++
		}
		items, spare = spare, items
	}
}
