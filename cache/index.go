package cache

import (
	"unsafe"

	"github.com/sluice/sluice/internal/arena"
)

const minSlots = 1024

// borrowSlice returns n zero values, and the memory under them for the caller to free.
func borrowSlice[T slot | ghost](a *arena.Arena, n int) ([]byte, []T) {
	var zero T
	memory := a.Borrow(n * int(unsafe.Sizeof(zero)))
	clear(memory)
	return memory, unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n)
}

// index finds entries by hash, with linear probing, in 10 to 14 bytes an entry.
type index struct {
	arena  *arena.Arena
	memory []byte
	slots  []slot
	count  int
}

// slot is empty if its address is 0.
type slot struct{ hash, address uint32 }

func (x *index) home(hash uint32) int { return int(uint64(hash) * uint64(len(x.slots)) >> 32) }

func (x *index) next(i int) int {
	if i++; i == len(x.slots) {
		return 0
	}
	return i
}

func (x *index) insert(s slot) {
	x.count++
	crowded := x.count*5 > len(x.slots)*4
	sparse := x.count*6 < len(x.slots) && len(x.slots) > minSlots
	if crowded || sparse {
		x.resize(max(minSlots, x.count*7/4))
	}
	x.place(s)
}

func (x *index) place(s slot) {
	i := x.home(s.hash)
	for x.slots[i].address != 0 {
		i = x.next(i)
	}
	x.slots[i] = s
}

// position returns where s is, which must be present.
func (x *index) position(s slot) int {
	i := x.home(s.hash)
	for x.slots[i] != s {
		i = x.next(i)
	}
	return i
}

// delete removes s, and moves later slots back so that no search stops early.
func (x *index) delete(s slot) {
	hole := x.position(s)
	for i := x.next(hole); x.slots[i].address != 0; i = x.next(i) {
		home := x.home(x.slots[i].hash)
		if x.distance(home, i) >= x.distance(hole, i) {
			x.slots[hole], hole = x.slots[i], i
		}
	}
	x.slots[hole] = slot{}
	x.count--
}

func (x *index) distance(from, to int) int {
	if to < from {
		return to + len(x.slots) - from
	}
	return to - from
}

func (x *index) resize(n int) {
	old := *x
	x.memory, x.slots = borrowSlice[slot](x.arena, n)
	for _, s := range old.slots {
		if s.address != 0 {
			x.place(s)
		}
	}
	old.free()
}

func (x *index) free() {
	if x.memory != nil {
		x.arena.Free(x.memory)
	}
	*x = index{arena: x.arena}
}
