package vfs

const MaxSpareContexts = maxSpareContexts

func Descriptor(f File) uintptr { return f.(*osFile).fd }

// SuspendAIO makes fsys work as on a kernel without asynchronous I/O.
func SuspendAIO(fsys FS) (resume func()) {
	queue := &fsys.(*osFS).aio
	ring := queue.ring.Swap(nil)
	return func() { queue.ring.Store(ring) }
}
