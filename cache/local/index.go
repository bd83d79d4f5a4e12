package local

import "sync/atomic"

// slotMemoryBytes is about what the index takes for each slot, its share of the maps included.
const slotMemoryBytes = 48

// index says which page is in which slot. It does no I/O, and needs the Cache's lock:
// for reading in find, hasRoom and directory, and otherwise for writing.
type index struct {
	capacity int // in slots
	groups   []*[groupSlots]slot
	slots    int   // that the file has grown to
	free     []int // of those
	hand     int   // where the search for a page to replace goes on

	pages     map[uint64]map[uint32]int32 // the slots of each table, by page
	claims    map[uint64]int              // how many open stores have each table
	unclaimed map[uint64]bool             // the tables that have pages and no claim
	dirty     map[int]bool                // the groups whose directory has changed
}

type slot struct {
	entry
	used atomic.Bool // since the hand last passed
}

func newIndex(claims map[uint64]int, capacity int) *index {
	return &index{
		capacity: capacity, claims: claims,
		pages: map[uint64]map[uint32]int32{}, unclaimed: map[uint64]bool{}, dirty: map[int]bool{},
	}
}

func (x *index) slot(n int) *slot { return &x.groups[n/groupSlots][n%groupSlots] }

func (x *index) memoryBytes() int64 { return int64(len(x.groups)) * groupSlots * slotMemoryBytes }

func (x *index) find(id pageID) (n int, ok bool) {
	found, ok := x.pages[id.table][id.page]
	return int(found), ok
}

// hasRoom reports whether a page can come in without costing an open store one.
func (x *index) hasRoom() bool {
	return len(x.free) > 0 || x.slots < x.capacity || len(x.unclaimed) > 0
}

// take returns an empty slot, which the caller must fill or give back.
func (x *index) take(replace bool) (n int, ok bool) {
	if len(x.free) == 0 {
		switch {
		case x.slots < x.capacity:
			return x.grow(), true
		case len(x.unclaimed) > 0:
			x.dropUnclaimed()
		case replace:
			x.dropUnused()
		}
	}
	if len(x.free) == 0 {
		return 0, false
	}
	n, x.free = x.free[len(x.free)-1], x.free[:len(x.free)-1]
	return n, true
}

func (x *index) giveBack(n int) { x.free = append(x.free, n) }

func (x *index) grow() int {
	if x.slots == len(x.groups)*groupSlots {
		x.groups = append(x.groups, new([groupSlots]slot))
	}
	x.slots++
	return x.slots - 1
}

// stopGrowing takes back the last slot, which was just taken and which the disk has no room for.
// From then on the index is full, and so replaces pages.
func (x *index) stopGrowing() {
	x.slots--
	x.capacity = x.slots
}

func (x *index) fill(n int, id pageID) {
	s := x.slot(n)
	s.entry = entry{id, true}
	s.used.Store(false)
	if x.pages[id.table] == nil {
		x.pages[id.table] = map[uint32]int32{}
	}
	x.pages[id.table][id.page] = int32(n)
	if x.claims[id.table] == 0 {
		x.unclaimed[id.table] = true
	}
	x.dirty[n/groupSlots] = true
}

func (x *index) drop(id pageID) {
	n, ok := x.find(id)
	if !ok {
		return
	}
	x.slot(n).entry = entry{}
	x.giveBack(n)
	x.dirty[n/groupSlots] = true
	delete(x.pages[id.table], id.page)
	if len(x.pages[id.table]) == 0 {
		delete(x.pages, id.table)
		delete(x.unclaimed, id.table)
	}
}

func (x *index) dropTable(table uint64) {
	for page := range x.pages[table] {
		x.drop(pageID{table, page})
	}
}

// dropUnclaimed drops any one page of a table that no open store has.
func (x *index) dropUnclaimed() {
	for table := range x.unclaimed {
		for page := range x.pages[table] {
			x.drop(pageID{table, page})
			return
		}
	}
}

// dropUnused is the clock algorithm. Its search is short, since it holds up every reader.
func (x *index) dropUnused() {
	for range min(x.slots, groupSlots) {
		x.hand = (x.hand + 1) % x.slots
		if !x.slot(x.hand).used.Swap(false) {
			break
		}
	}
	if x.slots > 0 && x.slot(x.hand).filled {
		x.drop(x.slot(x.hand).pageID)
	}
}

func (x *index) claim(table uint64) {
	x.claims[table]++
	delete(x.unclaimed, table)
}

func (x *index) release(table uint64) {
	x.claims[table]--
	if x.claims[table] > 0 {
		return
	}
	delete(x.claims, table)
	if len(x.pages[table]) > 0 {
		x.unclaimed[table] = true
	}
}

func (x *index) directory(group int) (d directory) {
	for i := range d {
		d[i] = x.groups[group][i].entry
	}
	return d
}

// restore adds a group's first slots, as its directory has them.
func (x *index) restore(d *directory, slots int) {
	for _, e := range d[:slots] {
		n := x.grow()
		if _, twice := x.find(e.pageID); e.filled && !twice {
			x.fill(n, e.pageID)
		} else {
			x.giveBack(n)
		}
	}
	clear(x.dirty)
}

// adopt takes over the claims on tables, for an index that was restored without any.
func (x *index) adopt(claims map[uint64]int) {
	x.claims = claims
	for table := range claims {
		delete(x.unclaimed, table)
	}
}
