package memfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/sluice/sluice/vfs"
)

var (
	// ErrCrashed is what every call on an FS returns after a power cut or a kill.
	ErrCrashed = errors.New("the simulated machine has crashed")
	// ErrInjected is an I/O error for hooks to return.
	ErrInjected = errors.New("injected I/O error")
)

// Op describes a call on an FS.
type Op struct {
	Index   int64 // counts the FS's operations from 0
	Kind    OpKind
	Path    string // for a File, the one it was opened by
	NewPath string // of a rename or link
	Offset  int64  // of a read or write; the new size for allocate and truncate
	Bytes   int    // of a read or write

	write *memWrite
}

func (op Op) String() string {
	s := fmt.Sprintf("#%d %s %s", op.Index, op.Kind, op.Path)
	switch op.Kind {
	case OpRename, OpLink:
		s += " " + op.NewPath
	case OpRead, OpWrite:
		s += fmt.Sprintf(" %d+%d", op.Offset, op.Bytes)
	case OpAllocate, OpTruncate:
		s += fmt.Sprintf(" %d", op.Offset)
	}
	return s
}

func (op Op) wrap(err error) error { return vfs.PathError(op.Kind.String(), op.Path, err) }

// Hook decides the fate of an operation before it takes effect. It runs on the
// caller's goroutine, so concurrently, with no lock held: it may block or use the FS.
type Hook func(ctx context.Context, op Op) Fault

// Fault is what happens to an operation. The zero Fault lets it pass.
type Fault struct {
	// The operation first waits for Delay, and then for Hang, if set, to be closed.
	// The end of its context or a crash cuts the wait short.
	Delay time.Duration
	Hang  <-chan struct{}
	// Late makes a write, allocate, truncate, rename, link or remove that was
	// abandoned in that wait go on without its caller, as on a real device.
	Late bool

	// Err fails the operation. A Sync that fails without taking effect discards the
	// file's unsynced changes.
	Err error
	// ShortBytes, if positive, fails a read or write after that many bytes (for a
	// write, the whole sectors among them), with Err or else ErrInjected.
	ShortBytes int
	// CutPower crashes the FS, with this operation in flight. See AfterPowerCut.
	CutPower bool
	// After lets the operation take full effect before Err or CutPower strikes.
	After bool
}

func (f Fault) succeeds() bool { return f.Err == nil && !f.CutPower }

func (f Fault) takesEffect() bool { return f.succeeds() || f.After || f.ShortBytes > 0 }

func (f Fault) waits() bool { return f.Delay > 0 || f.Hang != nil }

func (f Fault) allowedBytes(n int) int {
	if f.ShortBytes > 0 {
		return min(n, f.ShortBytes)
	}
	return n
}

// SetHook installs the hook for all later operations; nil removes it. The file systems
// that come from a crash or Clone start without one.
func (m *FS) SetHook(hook Hook) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = hook
}

// FlipBit inverts one bit, 0 to 7, of the byte at off, in every version of the file
// that a crash could leave. It is not an operation, and flipping again undoes it.
func (m *FS) FlipBit(path string, off int64, bit int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	n, err := m.findFile(path)
	if err == nil && (off < 0 || off >= n.now.size || bit < 0 || bit > 7) {
		err = fs.ErrInvalid
	}
	if err != nil {
		return vfs.PathError("flip", path, err)
	}
	index := off / vfs.SectorBytes
	flip := func(s sector) dataChange {
		flipped := slices.Clone(s.bytes())
		flipped[off%vfs.SectorBytes] ^= 1 << bit
		return dataChange{at: index, data: flipped}
	}
	n.now.apply(flip(n.now.sector(index)))
	if off < n.synced.size {
		n.synced.apply(flip(n.synced.sector(index)))
	}
	for i, c := range n.unsynced {
		if !c.resize && c.at == index {
			n.unsynced[i] = flip(c.data)
		}
	}
	return nil
}

// do runs one operation; apply is its effect, and runs under the mutex.
func (m *FS) do(ctx context.Context, op Op, apply func(Fault) error) error {
	apply = pinned(ctx, apply)
	fault, err := m.begin(ctx, op)
	if err != nil {
		return err
	}
	return m.end(op, fault, m.wait(ctx, fault), apply)
}

// change is do for the operations that a read-only disk refuses, and that can be late.
func (m *FS) change(ctx context.Context, op Op, apply func(Fault) error) error {
	apply = pinned(ctx, apply)
	fault, err := m.begin(ctx, op)
	if err != nil {
		return err
	}
	if !fault.Late || !fault.waits() {
		return m.end(op, fault, m.wait(ctx, fault), apply)
	}
	result := make(chan error, 1)
	go func() { result <- m.end(op, fault, m.wait(context.Background(), fault), apply) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// begin counts op and asks the hook about it. Unless it fails, end must follow.
func (m *FS) begin(ctx context.Context, op Op) (Fault, error) {
	if err := ctx.Err(); err != nil {
		return Fault{}, err
	}
	m.mu.Lock()
	if m.crashed {
		m.mu.Unlock()
		return Fault{}, op.wrap(ErrCrashed)
	}
	op.Index = m.stats.Ops
	m.stats.Ops++
	m.stats.ByKind[op.Kind]++
	refused := m.readOnly && op.Kind.Mutates() && op.Kind != OpMkdir && op.Kind != OpSyncDir
	if op.write != nil && !refused {
		m.inFlight = append(m.inFlight, op.write)
	}
	hook := m.hook
	m.mu.Unlock()

	if refused {
		return Fault{}, op.wrap(syscall.EROFS)
	}
	if hook == nil {
		return Fault{}, nil
	}
	fault := hook(ctx, op)
	if fault.ShortBytes > 0 && fault.Err == nil {
		fault.Err = ErrInjected
	}
	if op.Bytes == 0 {
		fault.ShortBytes = 0
	}
	return fault, nil
}

// wait serves the fault's delay and hang, or returns ctx's error.
func (m *FS) wait(ctx context.Context, fault Fault) error {
	if !fault.waits() {
		return nil
	}
	crash := m.crashSignal()
	delay := time.NewTimer(fault.Delay)
	defer delay.Stop()
	for hang := (<-chan struct{})(nil); ; {
		select {
		case <-delay.C:
			hang = fault.Hang
			if hang == nil {
				return nil
			}
		case <-hang:
			return nil
		case <-crash:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *FS) end(op Op, fault Fault, abandoned error, apply func(Fault) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if abandoned == nil && fault.CutPower && !fault.After {
		m.cutPower()
	}
	if i := slices.Index(m.inFlight, op.write); i >= 0 {
		m.inFlight = slices.Delete(m.inFlight, i, i+1)
	}
	if abandoned != nil {
		return abandoned
	}
	if m.crashed {
		return op.wrap(ErrCrashed)
	}
	var err error
	if fault.takesEffect() || op.Kind == OpSync {
		err = apply(fault)
	}
	switch {
	case fault.CutPower:
		m.cutPower()
		err = ErrCrashed
	case fault.Err != nil:
		err = fault.Err
	}
	return op.wrap(err)
}
