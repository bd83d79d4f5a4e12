package sstable

import (
	"strings"
	"sync"
	"unique"
	"unsafe"
)

// chunkBytes is the unit in which long keys share memory. Most keys are shorter, and have no chunk.
const chunkBytes = 512

type chunk = unique.Handle[string]

// sharedKey is a key of a summary. Its whole chunks are interned, so that a long prefix
// is in memory once, however many sections and tables have it.
type sharedKey struct {
	chunks *[]chunk // a pointer, so that a short key takes no more room than a slice
	rest   string
}

func newSharedKey(key []byte) (k sharedKey) {
	if len(key) >= chunkBytes {
		chunks := make([]chunk, len(key)/chunkBytes)
		for i := range chunks {
			chunks[i], key = unique.Make(string(key[:chunkBytes])), key[chunkBytes:]
		}
		k.chunks = &chunks
	}
	k.rest = string(key)
	return k
}

func (k sharedKey) head() []chunk {
	if k.chunks == nil {
		return nil
	}
	return *k.chunks
}

func (k sharedKey) len() int { return len(k.head())*chunkBytes + len(k.rest) }

// bytes returns the key in new memory.
func (k sharedKey) bytes() []byte {
	key := make([]byte, 0, k.len())
	for _, c := range k.head() {
		key = append(key, c.Value()...)
	}
	return append(key, k.rest...)
}

// compare is bytes.Compare of k and key.
func (k sharedKey) compare(key []byte) int {
	if k.chunks == nil {
		return compareText(k.rest, key)
	}
	return k.comparePrefix(k.len(), key)
}

// comparePrefix is bytes.Compare of k's first n bytes and key.
func (k sharedKey) comparePrefix(n int, key []byte) int {
	for _, c := range k.head() {
		if n <= chunkBytes {
			return compareText(c.Value()[:n], key)
		}
		if order := compareText(c.Value(), key[:min(len(key), chunkBytes)]); order != 0 {
			return order
		}
		n, key = n-chunkBytes, key[chunkBytes:]
	}
	return compareText(k.rest[:n], key)
}

// compareText avoids the copy that converting either side would make.
func compareText(text string, key []byte) int {
	return strings.Compare(text, unsafe.String(unsafe.SliceData(key), len(key)))
}

// ownBytes is the memory that k shares with no other key.
func (k sharedKey) ownBytes() int { return len(k.head())*int(unsafe.Sizeof(chunk{})) + len(k.rest) }

// chunkHeapBytes covers a chunk, its places in the maps that find it, and the collector's share.
const chunkHeapBytes = 2 * (chunkBytes + 128)

// chunkCounts counts the uses of each chunk by loaded summaries, so that its memory is charged once.
type chunkCounts struct {
	mu   sync.Mutex
	uses map[chunk]int
}

// add counts s's chunks, and returns the memory of those that are new.
func (c *chunkCounts) add(s summary) int64 { return c.change(s, 1) }

// remove undoes add, and returns the memory of the chunks that are left with no use.
func (c *chunkCounts) remove(s summary) int64 { return -c.change(s, -1) }

func (c *chunkCounts) change(s summary, by int) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.uses == nil {
		c.uses = map[chunk]int{}
	}
	before := len(c.uses)
	for i := range s {
		for _, part := range s[i].last.head() {
			c.uses[part] += by
			if c.uses[part] == 0 {
				delete(c.uses, part)
			}
		}
	}
	return int64(len(c.uses)-before) * chunkHeapBytes
}
