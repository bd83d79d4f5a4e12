// Package memfs is a file system in memory for tests, which can fail, hang, fill up
// and lose power. It is not a stable API.
package memfs

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/sluice/sluice/vfs"
)

// defaultCapacityBytes is the size of an FS that is not meant to fill.
const defaultCapacityBytes = 1 << 40

// FS is a file system in memory, and a disk as hostile as a real one may be: see
// SetHook for faults and AfterPowerCut for crashes. Nothing is durable until vfs.FS
// and vfs.File promise that it is; syncing a file does not even save its name.
//
// Relative paths start at the root, which always exists. FS holds no mutex while
// it waits, so it works under testing/synctest.
type FS struct {
	mu       sync.Mutex
	root     *node
	unsynced []nameChange
	inFlight []*memWrite // writes that the hook is holding up
	hook     Hook
	stats    Stats
	cache    pageCache
	memSettings

	crashed bool
	crash   chan struct{} // closed by a crash; made by the first call that waits
}

// memSettings survive a crash.
type memSettings struct {
	capacity int64
	readOnly bool
	noDirect bool

	pageCacheBytes int64
}

// Stats counts what an FS was asked to do, and what it holds.
type Stats struct {
	Ops                   int64          // of all kinds, failed ones included
	ByKind                [opKinds]int64 // indexed by OpKind
	ReadBytes, WriteBytes int64          // really moved
	UsedBytes             int64          // in whole sectors, removed but open files included
	OpenFiles, Locks      int
}

// New returns an empty file system.
func New() *FS {
	return &FS{root: newDir(), memSettings: memSettings{capacity: defaultCapacityBytes}}
}

// Stats returns the counters, which start at zero in each new FS.
func (m *FS) Stats() Stats {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stats
}

// SetCapacity makes growth past bytes fail with ErrNoSpace. 0 lifts the limit.
func (m *FS) SetCapacity(bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacity = bytes
	if bytes == 0 {
		m.capacity = defaultCapacityBytes
	}
}

// SetReadOnly makes every change fail, as on a read-only mount.
func (m *FS) SetReadOnly(readOnly bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readOnly = readOnly
}

// SetDirect(false) makes files opened later look as OS's do where direct I/O is
// refused: Direct is false, and ReadAlign is SectorBytes instead of 512.
func (m *FS) SetDirect(direct bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.noDirect = !direct
}

// Create implements vfs.FS.
func (m *FS) Create(ctx context.Context, path string, mode vfs.WriteMode) (vfs.File, error) {
	f := &memFile{mem: m, path: path, writable: true, mode: mode}
	return m.open(ctx, OpCreate, f, func() (*node, error) {
		if file, err := m.findFile(path); err == nil && mode == vfs.Reuse {
			return file, nil
		}
		file := &node{}
		return file, m.addName(path, file)
	})
}

// Open implements vfs.FS.
func (m *FS) Open(ctx context.Context, path string) (vfs.File, error) {
	return m.open(ctx, OpOpen, &memFile{mem: m, path: path}, func() (*node, error) { return m.findFile(path) })
}

func (m *FS) open(ctx context.Context, kind OpKind, f *memFile, find func() (*node, error)) (vfs.File, error) {
	err := m.do(ctx, Op{Kind: kind, Path: f.path}, func(fault Fault) (err error) {
		f.node, err = find()
		if err == nil && fault.succeeds() {
			f.direct = !m.noDirect
			f.node.handles++
			m.stats.OpenFiles++
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Remove implements vfs.FS.
func (m *FS) Remove(ctx context.Context, path string) error {
	return m.change(ctx, Op{Kind: OpRemove, Path: path}, func(Fault) error {
		from, err := m.findName(path)
		if err != nil {
			return err
		}
		if len(from.target().entries) > 0 {
			return syscall.ENOTEMPTY
		}
		m.changeName(nameChange{from: from, node: from.target()})
		return nil
	})
}

// Rename implements vfs.FS.
func (m *FS) Rename(ctx context.Context, oldPath, newPath string) error {
	return m.change(ctx, Op{Kind: OpRename, Path: oldPath, NewPath: newPath}, func(Fault) error {
		from, err := m.findName(oldPath)
		if err != nil {
			return err
		}
		to, err := m.resolve(newPath)
		if err != nil {
			return err
		}
		switch moved, replaced := from.target(), to.target(); {
		case replaced != nil && replaced.isDir():
			return fs.ErrExist
		case replaced != nil && moved.isDir():
			return syscall.ENOTDIR
		case moved.contains(to.dir):
			return fs.ErrInvalid
		case moved != replaced:
			m.changeName(nameChange{from: from, to: to, node: moved})
		}
		return nil
	})
}

// Link implements vfs.FS.
func (m *FS) Link(ctx context.Context, oldPath, newPath string) error {
	return m.change(ctx, Op{Kind: OpLink, Path: oldPath, NewPath: newPath}, func(Fault) error {
		file, err := m.findFile(oldPath)
		if err != nil {
			return err
		}
		return m.addName(newPath, file)
	})
}

// MkdirAll implements vfs.FS.
func (m *FS) MkdirAll(ctx context.Context, dir string) error {
	return m.do(ctx, Op{Kind: OpMkdir, Path: dir}, func(Fault) error {
		parent := m.root
		for _, base := range splitPath(dir) {
			if parent.entries[base] == nil {
				if m.readOnly {
					return syscall.EROFS
				}
				m.changeName(nameChange{to: name{parent, base}, node: newDir()})
				m.syncNames(parent)
			}
			parent = parent.entries[base]
			if !parent.isDir() {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

// List implements vfs.FS.
func (m *FS) List(ctx context.Context, dir string) ([]vfs.Entry, error) {
	var entries []vfs.Entry
	err := m.doInDir(ctx, OpList, dir, func(d *node, _ Fault) error {
		for _, base := range slices.Sorted(maps.Keys(d.entries)) {
			n := d.entries[base]
			entries = append(entries, vfs.Entry{Name: base, Bytes: n.now.size, IsDir: n.isDir()})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// SyncDir implements vfs.FS.
func (m *FS) SyncDir(ctx context.Context, dir string) error {
	return m.doInDir(ctx, OpSyncDir, dir, func(d *node, _ Fault) error {
		m.syncNames(d)
		return nil
	})
}

// FreeBytes implements vfs.FS.
func (m *FS) FreeBytes(ctx context.Context, dir string) (int64, error) {
	var free int64
	err := m.doInDir(ctx, OpFreeBytes, dir, func(*node, Fault) error {
		free = max(0, m.capacity-m.stats.UsedBytes)
		return nil
	})
	return free, err
}

// Lock implements vfs.FS.
func (m *FS) Lock(ctx context.Context, dir string, shared bool) (vfs.DirLock, error) {
	lock := &memLock{mem: m, path: dir}
	err := m.doInDir(ctx, OpLock, dir, func(d *node, fault Fault) error {
		if d.lockHolders > 0 && (!shared || !d.lockShared) {
			return vfs.ErrLocked
		}
		if fault.succeeds() {
			lock.dir, d.lockShared = d, shared
			d.lockHolders++
			m.stats.Locks++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return lock, nil
}

func (m *FS) doInDir(ctx context.Context, kind OpKind, dir string, apply func(*node, Fault) error) error {
	return m.do(ctx, Op{Kind: kind, Path: dir}, func(fault Fault) error {
		d, err := m.walk(splitPath(dir))
		if err != nil {
			return err
		}
		return apply(d, fault)
	})
}

type memLock struct {
	mem    *FS
	path   string
	dir    *node
	closed bool
}

func (l *memLock) Verify(name string) error {
	l.mem.mu.Lock()
	defer l.mem.mu.Unlock()
	return l.verify(name)
}

// verify needs the mutex.
func (l *memLock) verify(name string) error {
	if dir, err := l.mem.walk(splitPath(l.path)); err != nil || dir != l.dir {
		return vfs.ErrDirGone
	}
	if name != "" && l.dir.entries[name] == nil {
		return vfs.ErrDirGone
	}
	return nil
}

// pinned makes apply fail if the call's directory is no longer the one that was locked.
func pinned(ctx context.Context, apply func(Fault) error) func(Fault) error {
	lock, ok := vfs.PinOf(ctx).Lock.(*memLock)
	if !ok {
		return apply
	}
	return func(fault Fault) error {
		if err := lock.verify(""); err != nil {
			return err
		}
		return apply(fault)
	}
}

func (l *memLock) Close() error {
	l.mem.mu.Lock()
	defer l.mem.mu.Unlock()
	if l.closed {
		return fs.ErrClosed
	}
	l.dir.lockHolders--
	l.mem.stats.Locks--
	l.closed = true
	return nil
}
