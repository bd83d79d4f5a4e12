package memtable

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/sluice/sluice/internal/arena"
)

const (
	wordBytes    = 4
	keyOffset    = 8
	versionBytes = 20
	// eraShift groups sequence numbers, so that an old reader can pass a hot key's versions in strides.
	eraShift = 8
)

// address locates a node or a version: a chunk number from 1, and an offset in words. 0 is none.
type address = uint32

// node is the memory from the start of one key's record:
//
//	0                4            7        8
//	| newest version | key length | height | key | padding to a word | links... |
type node []byte

func (n node) newest() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&n[0])) }
func (n node) keyLen() int            { return int(binary.LittleEndian.Uint32(n[4:]) & 0xffffff) }
func (n node) height() int            { return int(n[7]) }
func (n node) key() []byte            { return n[keyOffset : keyOffset+n.keyLen() : keyOffset+n.keyLen()] }

func linksOffset(keyLen int) int { return (keyOffset + keyLen + wordBytes - 1) &^ (wordBytes - 1) }

// link holds the next node at a level of the skip list.
func (n node) link(level int) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&n[linksOffset(n.keyLen())+level*wordBytes]))
}

// version is one write to a key. Its seq counts from the memtable's first:
//
//	0     4                                  12      16                       20
//	| seq | place of the payload's length    | older | newest of an older era |
type version []byte

func (v version) field(i int) uint32 { return binary.LittleEndian.Uint32(v[i*wordBytes:]) }
func (v version) seq() uint32        { return v.field(0) }
func (v version) payload() place     { return place{v.field(1), v.field(2)} }
func (v version) older() address     { return v.field(3) }
func (v version) olderEra() address  { return v.field(4) }

// nodes holds the nodes and versions of a memtable.
type nodes struct {
	region
	offsetBits int
}

func (s *nodes) init(a *arena.Arena) {
	s.arena, s.offsetBits = a, bits.TrailingZeros(uint(a.ChunkBytes()/wordBytes))
}

func (s *nodes) at(a address) []byte {
	if a == 0 {
		return nil
	}
	return (*s.chunks.Load())[a>>s.offsetBits-1][a&(1<<s.offsetBits-1)*wordBytes:]
}

func (s *nodes) node(a address) node { return s.at(a) }

func (s *nodes) add(size int) (address, []byte) {
	at, b := s.alloc(size)
	return (at.chunk+1)<<s.offsetBits | at.offset/wordBytes, b
}

// addNode returns a node that has no version yet.
func (s *nodes) addNode(key []byte, height int) (address, node) {
	a, b := s.add(linksOffset(len(key)) + height*wordBytes)
	binary.LittleEndian.PutUint64(b, uint64(len(key)|height<<24)<<32)
	copy(b[keyOffset:], key)
	return a, b
}

// addVersion takes a tally for an Add, and otherwise nil.
func (s *nodes) addVersion(n node, seq uint32, payload place, tally []byte) {
	older := n.newest().Load()
	olderEra := older
	if v := version(s.at(older)); v != nil && v.seq()>>eraShift == seq>>eraShift {
		olderEra = v.olderEra()
	}
	a, b := s.add(versionBytes + len(tally))
	copy(b[versionBytes:], tally)
	for i, field := range [...]uint32{seq, payload.chunk, payload.offset, older, olderEra} {
		binary.LittleEndian.PutUint32(b[i*wordBytes:], field)
	}
	n.newest().Store(a)
}

// visible returns n's newest version that is no later than seq, or nil.
func (s *nodes) visible(n node, seq uint32) version {
	v := version(s.at(n.newest().Load()))
	for v != nil && v.seq() > seq {
		if v.seq()>>eraShift > seq>>eraShift {
			v = s.at(v.olderEra())
		} else {
			v = s.at(v.older())
		}
	}
	return v
}
