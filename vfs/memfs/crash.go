package memfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// AfterPowerCut cuts the power, unless m has crashed already, and returns what
// the disk holds after a reboot. Every call on m then fails with ErrCrashed.
//
// All that was durable survives, with a subset, chosen by seed, of the rest: of
// sectors, writes in flight included, of changes of size, and of creates, links,
// renames and removals. It may be called again to try other seeds on the same cut.
func (m *FS) AfterPowerCut(seed uint64) *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.cutPower()
	next := m.copy()
	random := rand.New(rand.NewPCG(seed, 0))
	keep := chooseSurvivors(random, len(next.unsynced))
	for i, c := range next.unsynced {
		if keep(i) && c.canBeDurable() {
			c.makeDurable()
		}
	}
	next.unsynced = nil
	next.root.reboot(random)
	next.countLinks(next.root)
	return next
}

// AfterKill ends the process that used m, and returns the file system as the next
// process finds it: no locks or open files, and what was unsynced is still there
// and still unsynced. Every call on m then fails with ErrCrashed.
func (m *FS) AfterKill() *FS {
	m.mu.Lock()
	m.halt()
	m.mu.Unlock()
	return m.Clone()
}

// Clone returns what AfterKill would, but leaves m running. The two share their
// bytes, so it is cheap. A provider's snapshot is Clone().AfterPowerCut(seed).
func (m *FS) Clone() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := m.copy()
	next.countLinks(next.root)
	return next
}

// Crashed reports whether the power was cut or the process killed.
func (m *FS) Crashed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.crashed
}

func (m *FS) crashSignal() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.crash == nil {
		if m.crash = make(chan struct{}); m.crashed {
			close(m.crash)
		}
	}
	return m.crash
}

// The methods below need the mutex.

func (m *FS) halt() {
	if !m.crashed && m.crash != nil {
		close(m.crash)
	}
	m.crashed, m.inFlight = true, nil
}

func (m *FS) cutPower() {
	for _, w := range m.inFlight {
		for _, c := range w.changes(len(w.sectors)) {
			w.node.now.apply(c)
			w.node.unsynced = append(w.node.unsynced, c)
		}
	}
	m.halt()
}

// copy duplicates the stored state, but for the counts that countLinks restores.
func (m *FS) copy() *FS {
	copies := nodeCopies{}
	next := &FS{root: copies.of(m.root), memSettings: m.memSettings}
	for _, c := range m.unsynced {
		c.from.dir, c.to.dir = copies.of(c.from.dir), copies.of(c.to.dir)
		c.node, c.replaced = copies.of(c.node), copies.of(c.replaced)
		next.unsynced = append(next.unsynced, c)
	}
	return next
}

type nodeCopies map[*node]*node

func (copies nodeCopies) of(n *node) *node {
	if n == nil || copies[n] != nil {
		return copies[n]
	}
	c := &node{
		entries: maps.Clone(n.entries), syncedEntries: maps.Clone(n.syncedEntries),
		now: n.now.clone(), synced: n.synced.clone(), unsynced: slices.Clone(n.unsynced),
	}
	copies[n] = c
	for _, entries := range []map[string]*node{c.entries, c.syncedEntries} {
		for base, child := range entries {
			entries[base] = copies.of(child)
		}
	}
	return c
}

func (m *FS) countLinks(dir *node) {
	for _, n := range dir.entries {
		n.links++
		if n.links == 1 {
			m.stats.UsedBytes += n.now.usedBytes()
			m.countLinks(n)
		}
	}
}

// reboot settles the unsynced data under n, and makes the durable state the visible one.
func (n *node) reboot(random *rand.Rand) {
	if len(n.unsynced) > 0 {
		keep := chooseSurvivors(random, len(n.unsynced))
		for i, c := range n.unsynced {
			if keep(i) {
				n.synced.apply(c)
			}
		}
		n.synced.trim()
		n.now, n.unsynced = n.synced.clone(), nil
	}
	n.entries = maps.Clone(n.syncedEntries)
	for _, base := range slices.Sorted(maps.Keys(n.entries)) { // in a fixed order, for the seed's sake
		n.entries[base].reboot(random)
	}
}

// chooseSurvivors picks which of n changes last. Coin flips alone would almost never
// give the outcomes that find the most bugs: all, none, a prefix, all but one.
func chooseSurvivors(random *rand.Rand, n int) func(i int) bool {
	pivot := random.IntN(max(n, 1))
	switch random.IntN(6) {
	case 0:
		return func(int) bool { return false }
	case 1:
		return func(int) bool { return true }
	case 2:
		return func(i int) bool { return i <= pivot }
	case 3:
		return func(i int) bool { return i != pivot }
	}
	return func(int) bool { return random.IntN(2) == 0 }
}
