package memtable

import (
	"bytes"
	"sync/atomic"
	"unsafe"
)

const (
	slotBytes  = 8
	firstSlots = 512
	// hashBytes is a key's part of the slots, outgrown ones included, on average.
	hashBytes = 28
)

// hashTable finds a key's node, with linear probing. A slot is a hash, then an address.
type hashTable struct {
	slots  atomic.Pointer[[]atomic.Uint64]
	memory [][]byte // every size so far, since readers may still be in an outgrown one
	count  int
}

func (h *hashTable) find(s *nodes, key []byte, hash uint32) node {
	slots := *h.slots.Load()
	for i, mask := int(hash), len(slots)-1; ; i++ {
		slot := slots[i&mask].Load()
		if slot == 0 {
			return nil
		}
		if uint32(slot>>32) == hash {
			if n := s.node(address(slot)); bytes.Equal(n.key(), key) {
				return n
			}
		}
	}
}

func (h *hashTable) insert(s *nodes, hash uint32, a address) {
	if h.count++; 4*h.count > 3*len(*h.slots.Load()) {
		h.resize(s, 2*len(*h.slots.Load()))
	}
	slots := *h.slots.Load()
	slots[freeSlot(slots, hash)].Store(uint64(hash)<<32 | uint64(a))
}

func freeSlot(slots []atomic.Uint64, hash uint32) int {
	mask := len(slots) - 1
	i := int(hash) & mask
	for slots[i].Load() != 0 {
		i = (i + 1) & mask
	}
	return i
}

func (h *hashTable) resize(s *nodes, n int) {
	memory := s.arena.Alloc(n * slotBytes)
	clear(memory)
	h.memory = append(h.memory, memory)
	slots := unsafe.Slice((*atomic.Uint64)(unsafe.Pointer(&memory[0])), n)
	unshared := unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), n) // plain stores are far cheaper
	h.each(func(slot uint64) { unshared[freeSlot(slots, uint32(slot>>32))] = slot })
	h.slots.Store(&slots)
}

func (h *hashTable) each(visit func(slot uint64)) {
	if slots := h.slots.Load(); slots != nil {
		for i := range *slots {
			if slot := (*slots)[i].Load(); slot != 0 {
				visit(slot)
			}
		}
	}
}
