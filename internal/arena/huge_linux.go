package arena

import "golang.org/x/sys/unix"

// adviseHuge asks for huge pages, which a kernel is free to refuse.
func adviseHuge(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
