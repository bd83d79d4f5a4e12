package admin

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// With an access control list, a file's group bits are only the most that the list's entries may
// give. Copied without it, they would be given to the whole group.
const accessListAttribute = "system.posix_acl_access"

func hasNoList(err error) bool { return errors.Is(err, unix.ENODATA) || errors.Is(err, unix.ENOTSUP) }

func accessList(f *os.File) (string, error) {
	size, err := unix.Fgetxattr(int(f.Fd()), accessListAttribute, nil)
	if hasNoList(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	list := make([]byte, size)
	size, err = unix.Fgetxattr(int(f.Fd()), accessListAttribute, list)
	if err != nil {
		return "", err
	}
	return string(list[:size]), nil
}

// setAccessList replaces the list of the socket in dir, which may have inherited one.
func setAccessList(dir *os.Root, list string) error {
	opened, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }() // it is only read
	path := fmt.Sprintf("/proc/self/fd/%d/%s", opened.Fd(), socketName)
	if list != "" {
		return unix.Lsetxattr(path, accessListAttribute, []byte(list), 0)
	}
	if err := unix.Lremovexattr(path, accessListAttribute); !hasNoList(err) {
		return err
	}
	return nil
}
