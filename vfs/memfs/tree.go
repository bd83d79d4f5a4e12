package memfs

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/sluice/sluice/vfs"
)

// node is a file or a directory of an FS, both as it is seen and as it is durable.
// Everything in this file needs the FS's mutex.
type node struct {
	entries, syncedEntries map[string]*node // nil in a file
	lockHolders            int
	lockShared             bool

	now, synced    content
	unsynced       []dataChange // lead from synced to now
	links, handles int
}

func newDir() *node { return &node{entries: map[string]*node{}, syncedEntries: map[string]*node{}} }

func (n *node) isDir() bool { return n.entries != nil }

func (n *node) contains(dir *node) bool {
	for _, child := range n.entries {
		if child.contains(dir) {
			return true
		}
	}
	return n == dir
}

// name is a place in a directory. The zero name is nowhere.
type name struct {
	dir  *node
	base string
}

func (n name) target() *node { return n.dir.entries[n.base] }

// nameChange is atomic: a create or link has no from, and a removal has no to.
type nameChange struct {
	from, to name
	node     *node
	replaced *node // what was at to
}

func (c nameChange) makeDurable() {
	if c.from.dir != nil {
		delete(c.from.dir.syncedEntries, c.from.base)
	}
	if c.to.dir != nil {
		c.to.dir.syncedEntries[c.to.base] = c.node
	}
}

// canBeDurable is false if c needs an earlier change that was lost.
func (c nameChange) canBeDurable() bool {
	return (c.from.dir == nil || c.from.dir.syncedEntries[c.from.base] == c.node) &&
		(c.to.dir == nil || c.to.dir.syncedEntries[c.to.base] == c.replaced)
}

func (m *FS) changeName(c nameChange) {
	if c.to.dir != nil {
		c.replaced = c.to.target()
		if c.replaced != nil {
			c.replaced.links--
			m.reclaim(c.replaced)
		}
		c.to.dir.entries[c.to.base] = c.node
		c.node.links++
	}
	if c.from.dir != nil {
		delete(c.from.dir.entries, c.from.base)
		c.node.links--
		m.reclaim(c.node)
	}
	m.unsynced = append(m.unsynced, c)
}

func (m *FS) addName(path string, file *node) error {
	to, err := m.resolve(path)
	if err != nil {
		return err
	}
	if to.target() != nil {
		return fs.ErrExist
	}
	m.changeName(nameChange{to: to, node: file})
	return nil
}

// reclaim frees the space of a file that has just lost its last name or handle.
func (m *FS) reclaim(n *node) {
	if n.links == 0 && n.handles == 0 {
		m.stats.UsedBytes -= n.now.usedBytes()
		m.cache.dropSpan(n, vfs.Span{End: n.now.size})
	}
}

// syncNames makes the changes in dir durable, and with them the earlier changes
// elsewhere that a rename between directories rests on.
func (m *FS) syncNames(dir *node) {
	var due, rest []nameChange
	var needed []name
	for _, c := range slices.Backward(m.unsynced) {
		inDir := c.from.dir == dir || c.to.dir == dir
		isNeeded := slices.Contains(needed, c.from) || slices.Contains(needed, c.to)
		if !inDir && !isNeeded {
			rest = append(rest, c)
			continue
		}
		due = append(due, c)
		for _, n := range []name{c.from, c.to} {
			if n.dir != nil && n.dir != dir {
				needed = append(needed, n)
			}
		}
	}
	for _, c := range slices.Backward(due) {
		c.makeDurable()
	}
	slices.Reverse(rest)
	m.unsynced = rest
}

func splitPath(p string) []string {
	return strings.FieldsFunc(path.Clean("/"+filepath.ToSlash(p)), func(r rune) bool { return r == '/' })
}

// walk finds a directory.
func (m *FS) walk(bases []string) (*node, error) {
	dir := m.root
	for _, base := range bases {
		dir = dir.entries[base]
		if dir == nil {
			return nil, fs.ErrNotExist
		}
		if !dir.isDir() {
			return nil, syscall.ENOTDIR
		}
	}
	return dir, nil
}

// resolve finds the place that path names, which may be empty.
func (m *FS) resolve(path string) (name, error) {
	bases := splitPath(path)
	if len(bases) == 0 {
		return name{}, syscall.EISDIR
	}
	dir, err := m.walk(bases[:len(bases)-1])
	return name{dir, bases[len(bases)-1]}, err
}

func (m *FS) findName(path string) (name, error) {
	n, err := m.resolve(path)
	if err == nil && n.target() == nil {
		err = fs.ErrNotExist
	}
	return n, err
}

func (m *FS) findFile(path string) (*node, error) {
	n, err := m.findName(path)
	if err != nil {
		return nil, err
	}
	if n.target().isDir() {
		return nil, syscall.EISDIR
	}
	return n.target(), nil
}
