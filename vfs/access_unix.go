//go:build unix

package vfs

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

const (
	groupReadWrite = 0o060
	rootUser       = 0
	unchanged      = -1 // to Chown
)

// access is who owns a file, and what its group may do.
type access struct {
	user, group int
	groupMode   fs.FileMode
}

func accessOf(info fs.FileInfo, err error) (access, error) {
	if err != nil {
		return access{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return access{int(stat.Uid), int(stat.Gid), info.Mode() & groupReadWrite}, nil
}

// setAccess gives a new file in dir the directory's group and its permissions, and
// the owner of p.OwnerFile or else of the directory. Other users never get access.
func (p Pin) setAccess(f *os.File, dir string) error {
	has, err := accessOf(f.Stat())
	if err != nil {
		return err
	}
	want, err := accessOf(os.Stat(dir))
	if err != nil {
		return err
	}
	// The group's permissions must not go to some other group.
	inGroup := has.group == want.group || f.Chown(unchanged, want.group) == nil
	shared := inGroup && want.groupMode != 0 && f.Chmod(privateFile|want.groupMode) == nil

	owner, err := accessOf(os.Stat(p.OwnerFile))
	hasOwner := err == nil
	if hasOwner {
		want.user = owner.user
	}
	if has.user == want.user {
		return nil
	}
	err = f.Chown(want.user, unchanged)
	switch {
	case err == nil, !hasOwner, owner.user == rootUser:
		return nil
	case shared && want.groupMode == groupReadWrite && owner.group == want.group:
		return nil // the members of a group share the store, as pods do a volume
	}
	return fmt.Errorf("the store belongs to user %d, who would be locked out of a file that user %d makes; run as the owner: %w",
		owner.user, has.user, err)
}

// setDirOwner gives a new directory the owner of p.OwnerFile, if there is one.
func (p Pin) setDirOwner(dir string) {
	if owner, err := accessOf(os.Stat(p.OwnerFile)); err == nil {
		_ = os.Lchown(dir, owner.user, owner.group) // if it matters, setAccess fails for the first file
	}
}
