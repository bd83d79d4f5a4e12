package meter

import (
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Space returns the bytes allocated to everything under dir, logs and
// preallocation included. Files may come and go meanwhile.
func Space(dir string) (int64, error) {
	const blockBytes = 512 // the unit of Stat_t.Blocks
	var total int64
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		var stat unix.Stat_t
		if err == nil {
			err = unix.Lstat(path, &stat)
		}
		total += stat.Blocks * blockBytes
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return total, err
}
