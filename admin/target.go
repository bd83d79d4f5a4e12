package admin

import (
	"fmt"
	"os"
	"path/filepath"
)

// fileID tells one file from every other on the machine. It is zero where the system gives none.
type fileID struct{ Device, Inode uint64 }

// target is a directory that the client asks the server to write. The two may be in different
// containers, where one path means two places and the client would never see what was written.
type target struct {
	Dir        string
	Ancestor   string // Dir, or the nearest directory above it that exists
	AncestorID fileID
}

func newTarget(dir string) (target, error) {
	if dir == "" {
		return target{}, nil // for the store to refuse
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return target{}, err
	}
	for ancestor := dir; ; ancestor = filepath.Dir(ancestor) {
		info, err := os.Stat(ancestor)
		if err == nil {
			return target{dir, ancestor, idOf(info)}, nil
		}
		if ancestor == filepath.Dir(ancestor) {
			return target{}, err
		}
	}
}

// check fails unless this process finds what the client did.
func (t target) check() error {
	if t.Dir == "" {
		return nil
	}
	info, err := os.Stat(t.Ancestor)
	if err != nil {
		return fmt.Errorf("the program that has the store open would write %s, but cannot reach it: %w", t.Dir, err)
	}
	if idOf(info) != t.AncestorID {
		return fmt.Errorf("the program that has the store open would write %s, but sees another directory at %s; mount it in both containers", t.Dir, t.Ancestor)
	}
	return nil
}
