package vfs

import "golang.org/x/sys/unix"

func (f *osFile) enableDirect() bool {
	_, err := unix.FcntlInt(f.fd, unix.F_NOCACHE, 1)
	return err == nil
}
