package cache

import "encoding/binary"

const (
	headerBytes = 10
	entryAlign  = 2
	maxUses     = 3 // the turns that an entry can earn; more would slow the cache's response to change

	usesMask   = 0x0f
	classShift = 4
	removedBit = 0x80
)

// entry is the memory from the start of one entry:
//
//	0       4            6              9                      10
//	| owner | key length | value length | removed, class, uses | key | value |
type entry []byte

// item is an entry to be stored. Its value is prefix followed by rest.
type item struct {
	owner             Owner
	key, prefix, rest []byte
	class             Class
}

func alignedSize(contentBytes int) int {
	return (headerBytes + contentBytes + entryAlign - 1) &^ (entryAlign - 1)
}

func (it *item) contentBytes() int { return len(it.key) + len(it.prefix) + len(it.rest) }

func (e entry) write(it *item, uses byte) {
	binary.LittleEndian.PutUint32(e, uint32(it.owner))
	binary.LittleEndian.PutUint16(e[4:], uint16(len(it.key)))
	binary.LittleEndian.PutUint32(e[6:], uint32(len(it.prefix)+len(it.rest)))
	e[9] = byte(it.class)<<classShift | uses
	n := headerBytes + copy(e[headerBytes:], it.key)
	n += copy(e[n:], it.prefix)
	copy(e[n:], it.rest)
}

func (e entry) owner() Owner  { return Owner(binary.LittleEndian.Uint32(e)) }
func (e entry) keyLen() int   { return int(binary.LittleEndian.Uint16(e[4:])) }
func (e entry) valueLen() int { return int(binary.LittleEndian.Uint32(e[6:]) & 0xffffff) }
func (e entry) key() []byte   { return e[headerBytes:][:e.keyLen()] }
func (e entry) value() []byte { return e[headerBytes+e.keyLen():][:e.valueLen()] }
func (e entry) size() int     { return alignedSize(e.keyLen() + e.valueLen()) }
func (e entry) hash() uint32  { return uint32(hashOf(e.owner(), e.key())) }
func (e entry) class() Class  { return Class(e[9] &^ removedBit >> classShift) }
func (e entry) uses() byte    { return e[9] & usesMask }
func (e entry) removed() bool { return e[9]&removedBit != 0 }
func (e entry) markRemoved()  { e[9] |= removedBit }
func (e entry) spendUse()     { e[9]-- }

func (e entry) use() {
	if e.uses() < maxUses {
		e[9]++
	}
}
