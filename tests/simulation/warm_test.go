package simulation

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/sluice/sluice/vfs"
)

// warmFile is a copy of the file in which an earlier life saved its cache.
type warmFile struct {
	path string
	data []byte
}

// readEveryKey makes the keys hot enough to be saved. After a pause for the load, it also shows what an earlier life saved.
func (c *client) readEveryKey(ctx context.Context) error {
	c.pause(ctx, pick(c.rand, 0, 20*time.Millisecond, 50*time.Millisecond))
	for slot := range slots {
		if err := c.checkGet(ctx, slot); err != nil {
			return err
		}
	}
	return nil
}

// swapWarmFile remembers the saved cache, and sometimes puts back an earlier one. Neither may change an answer.
func (w *world) swapWarmFile() {
	ctx := context.Background()
	entries, _ := w.mem.List(ctx, storeDir)
	for _, e := range entries {
		if file := path.Join(storeDir, e.Name); strings.HasPrefix(e.Name, "WARM-") {
			data, _ := vfs.ReadFile(ctx, w.mem, file) // an empty file is a case too
			w.warmFiles = append(w.warmFiles, warmFile{file, data})
		}
	}
	if n := len(w.warmFiles); n > 0 && w.rand.IntN(2) == 0 {
		earlier := w.warmFiles[n-1-w.rand.IntN(min(n, 3))]
		if err := vfs.WriteFile(ctx, w.mem, earlier.path, earlier.data); err != nil {
			w.fail("putting back %s: %v", earlier.path, err)
		}
	}
}
