package vfs

import (
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Native asynchronous I/O, which unlike io_uring is allowed in containers:
//
//  1. A request takes a slot of the ring and goes to the kernel with io_submit.
//  2. The kernel completes it and signals an eventfd.
//  3. Go's network poller wakes the ring's goroutine, which collects completions
//     with io_getevents and wakes their callers.
//
// No thread waits for the device, so no processor is lost to a sleeping one.
//
// While every processor has work, Go consults the poller only every 10 ms, but it
// runs timers at each switch of goroutines. So a timer sweeps for completions too.

const (
	ringSlots = maxReads + maxWrites

	// maxSpareContexts is how many idle kernel contexts the process keeps, at a few
	// pages each. Destroying one takes the kernel tens of milliseconds.
	maxSpareContexts = 8

	// calmSweep is rare enough to cost little while the poller keeps up. busySweep,
	// well under a volume's latency, applies while sweeps are what finds completions.
	calmSweep = 2 * time.Millisecond
	busySweep = 50 * time.Microsecond

	iocbCmdPread  = 0
	iocbCmdPwrite = 1
	iocbFlagResfd = 1
)

// iocb and ioEvent mirror linux/aio_abi.h.
type iocb struct {
	data    uint64
	_       [2]uint32 // key and flags, in an order that depends on endianness
	opcode  uint16
	_       int16
	fd      uint32
	buf     uint64
	bytes   uint64
	offset  int64
	_       uint64
	flags   uint32
	eventfd uint32
}

type ioEvent struct {
	data, _   uint64
	result, _ int64
}

var spareContexts = make(chan uintptr, maxSpareContexts)

// aioQueue keeps a ring running while its file system has direct files open.
type aioQueue struct {
	mu    sync.Mutex
	files int
	ring  atomic.Pointer[aioRing] // nil where the kernel refuses one
}

func (q *aioQueue) retain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.files++
	if q.ring.Load() == nil {
		q.ring.Store(startRing())
	}
}

// release is called when a file has no request left in flight.
func (q *aioQueue) release() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.files--
	if q.files == 0 {
		if ring := q.ring.Swap(nil); ring != nil {
			ring.stop()
		}
	}
}

// submit reports whether the kernel took r, which is then completed later.
func (q *aioQueue) submit(r *request) bool {
	ring := q.ring.Load()
	return ring != nil && ring.submit(r)
}

type aioRing struct {
	context uintptr
	signal  *os.File // the eventfd
	stopped chan struct{}
	slots   [ringSlots]aioSlot

	mu       sync.Mutex // never held across a call that can block
	free     []*aioSlot
	events   [ringSlots]ioEvent
	sweeper  *time.Timer
	sweeping bool // sweeper is set
	interval time.Duration
}

type aioSlot struct {
	iocb    iocb
	list    [1]*iocb
	request *request
}

// startRing returns nil if the kernel has no AIO, forbids it or has run out.
func startRing() *aioRing {
	eventfd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	g := &aioRing{signal: os.NewFile(uintptr(eventfd), "aio"), stopped: make(chan struct{}), interval: calmSweep}
	signal, err := g.signal.SyscallConn()
	// Only a descriptor that the poller accepted can have a deadline.
	if err != nil || g.signal.SetReadDeadline(time.Time{}) != nil || !g.takeContext() {
		_ = g.signal.Close() // it was never used
		return nil
	}
	for i := range g.slots {
		s := &g.slots[i]
		s.iocb = iocb{data: uint64(i), flags: iocbFlagResfd, eventfd: uint32(eventfd)}
		s.list[0] = &s.iocb
		g.free = append(g.free, s)
	}
	go g.collect(signal)
	return g
}

func (g *aioRing) takeContext() bool {
	select {
	case g.context = <-spareContexts:
		return true
	default:
		_, _, errno := unix.Syscall(unix.SYS_IO_SETUP, ringSlots, uintptr(unsafe.Pointer(&g.context)), 0)
		return errno == 0
	}
}

func (g *aioRing) stop() {
	_ = g.signal.Close() // an eventfd has nothing to lose
	<-g.stopped
	select {
	case spareContexts <- g.context:
	default:
		go func() { _, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, g.context, 0, 0) }()
	}
}

func (g *aioRing) submit(r *request) bool {
	s := g.occupy(r)
	_, _, errno := unix.Syscall(unix.SYS_IO_SUBMIT, g.context, 1, uintptr(unsafe.Pointer(&s.list)))
	if errno != 0 {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.vacate(s)
	}
	return errno == 0
}

// occupy always finds a slot, because there is one for each request of the pools.
func (g *aioRing) occupy(r *request) *aioSlot {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.free[len(g.free)-1]
	g.free = g.free[:len(g.free)-1]
	s.request, s.iocb.opcode = r, iocbCmdPread
	if r.write {
		s.iocb.opcode = iocbCmdPwrite
	}
	s.iocb.fd, s.iocb.offset = uint32(r.file.fd), r.off
	s.iocb.buf, s.iocb.bytes = uint64(address(r.p)), uint64(len(r.p))
	if !g.sweeping {
		g.scheduleSweep()
	}
	return s
}

// collect completes requests until the ring stops. It never reads the eventfd:
// the poller is edge-triggered, so each signal wakes it regardless.
func (g *aioRing) collect(signal syscall.RawConn) {
	defer close(g.stopped)
	_ = signal.Read(func(uintptr) bool { // fails once signal is closed
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.reap() {
			g.interval = calmSweep
		}
		return false
	})
}

func (g *aioRing) sweep() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reap() {
		g.interval = busySweep
	}
	g.sweeping = false
	if !g.idle() {
		g.scheduleSweep()
	}
}

// The methods below need mu.

func (g *aioRing) idle() bool { return len(g.free) == ringSlots }

func (g *aioRing) vacate(s *aioSlot) {
	s.request = nil
	g.free = append(g.free, s)
}

func (g *aioRing) scheduleSweep() {
	g.sweeping = true
	if g.sweeper == nil {
		g.sweeper = time.AfterFunc(g.interval, g.sweep)
	} else {
		g.sweeper.Reset(g.interval)
	}
}

// reap completes the requests that the kernel has finished, and reports if there were any.
func (g *aioRing) reap() bool {
	if g.idle() { // as a stopped ring is, whose context may now be another's
		return false
	}
	var noWait unix.Timespec
	n, _, errno := unix.RawSyscall6(unix.SYS_IO_GETEVENTS, g.context, 0, ringSlots,
		uintptr(unsafe.Pointer(&g.events)), uintptr(unsafe.Pointer(&noWait)), 0)
	if errno != 0 { // only an interruption is possible, and only when nothing was ready
		return false
	}
	for _, e := range g.events[:n] {
		s := &g.slots[e.data]
		r := s.request
		g.vacate(s)
		r.completeAsync(e.result)
	}
	return n > 0
}

// completeAsync takes the kernel's result: a count of bytes, or a negated error number.
func (r *request) completeAsync(result int64) {
	switch {
	case result >= 0:
		r.complete(int(result), nil)
	case syscall.Errno(-result) == unix.EINTR: // the kernel's word for a call that must be restarted
		go r.runBlocking()
	default:
		r.complete(0, syscall.Errno(-result))
	}
}
