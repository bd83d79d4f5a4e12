package memtable

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/internal/arena"
	"github.com/sluice/sluice/internal/keys"
)

const (
	maxHeight       = 12 // a quarter of each level reaches the next: enough for 16 million entries
	linkBytes       = 4
	keyOffset       = 24
	nodeBytes       = 32 // on average, with the journal's lengths and without the key
	typicalKeyBytes = 16
)

// node is the memory from the start of a node's fields. The key lies in the node
// so that a search touches no payload:
//
//	0     8             16               20           24
//	| seq | payload end | payload length | key length | key | padding to 4 | links... |
type node []byte

func (n node) seq() keys.Seq      { return binary.LittleEndian.Uint64(n) }
func (n node) payloadLen() uint32 { return binary.LittleEndian.Uint32(n[16:]) }
func (n node) keyLen() int        { return int(binary.LittleEndian.Uint32(n[20:])) }
func (n node) key() []byte        { return n[keyOffset : keyOffset+n.keyLen() : keyOffset+n.keyLen()] }

func (n node) payloadEnd() place {
	return place{binary.LittleEndian.Uint32(n[8:]), binary.LittleEndian.Uint32(n[12:])}
}

func linksOffset(keyLen int) int { return (keyOffset + keyLen + linkBytes - 1) &^ (linkBytes - 1) }

// link holds the address of the next node at a level, or 0.
func (n node) link(level int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&n[linksOffset(n.keyLen())+level*linkBytes]))
}

type skiplist struct {
	nodes      region
	offsetBits int // an address is a chunk number from 1, and an offset in units of linkBytes
	head       node
	height     atomic.Int32
}

func (s *skiplist) init(a *arena.Arena) {
	s.nodes.arena = a
	s.offsetBits = bits.TrailingZeros(uint(a.ChunkBytes() / linkBytes))
	s.head = make(node, keyOffset+maxHeight*linkBytes)
}

func (s *skiplist) at(address uint32) node {
	if address == 0 {
		return nil
	}
	return (*s.nodes.chunks.Load())[address>>s.offsetBits-1][address&(1<<s.offsetBits-1)*linkBytes:]
}

// seek returns the first node at or after the version, and fills before, if it
// is not nil, with the last earlier node at each level in use.
func (s *skiplist) seek(key []byte, seq keys.Seq, before *[maxHeight]node) node {
	n, stop := s.head, uint32(0)
	for level := int(s.height.Load()) - 1; level >= 0; level-- {
		address := n.link(level).Load()
		for address != 0 && address != stop {
			next := s.at(address)
			if c := bytes.Compare(next.key(), key); c > 0 || c == 0 && next.seq() <= seq {
				break
			}
			n, address = next, next.link(level).Load()
		}
		stop = address
		if before != nil {
			before[level] = n
		}
	}
	return s.at(stop)
}

func (s *skiplist) next(n node) node { return s.at(n.link(0).Load()) }

// previous returns the last node before key, or nil.
func (s *skiplist) previous(key []byte) node {
	before := [maxHeight]node{s.head}
	s.seek(key, keys.MaxSeq, &before)
	return s.unlessHead(before[0])
}

func (s *skiplist) lastNode() node {
	n := s.head
	for level := int(s.height.Load()) - 1; level >= 0; level-- {
		for next := s.at(n.link(level).Load()); next != nil; next = s.at(n.link(level).Load()) {
			n = next
		}
	}
	return s.unlessHead(n)
}

func (s *skiplist) unlessHead(n node) node {
	if &n[0] == &s.head[0] {
		return nil
	}
	return n
}

// insert adds a version, and returns the size of its node.
func (s *skiplist) insert(key []byte, seq keys.Seq, payloadEnd place, payloadLen int) int {
	height := min(1+bits.TrailingZeros32(rand.Uint32())/2, maxHeight)
	if int32(height) > s.height.Load() {
		s.height.Store(int32(height))
	}
	var before [maxHeight]node
	s.seek(key, seq, &before)

	at, n := s.nodes.alloc(linksOffset(len(key)) + height*linkBytes)
	binary.LittleEndian.PutUint64(n, seq)
	binary.LittleEndian.PutUint32(n[8:], payloadEnd.chunk)
	binary.LittleEndian.PutUint32(n[12:], payloadEnd.offset)
	binary.LittleEndian.PutUint32(n[16:], uint32(payloadLen))
	binary.LittleEndian.PutUint32(n[20:], uint32(len(key)))
	copy(n[keyOffset:], key)
	address := (at.chunk+1)<<s.offsetBits | at.offset/linkBytes
	for level := range height { // from the bottom, so that a reader never falls off a level
		node(n).link(level).Store(before[level].link(level).Load())
		before[level].link(level).Store(address)
	}
	return len(n)
}
