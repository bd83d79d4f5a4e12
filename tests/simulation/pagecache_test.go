package simulation

import (
	"math/rand/v2"
	"path/filepath"

	"github.com/sluice/sluice/vfs/memfs"
)

// addPageCache gives the machine none, one that holds less than a request, one that holds
// part of the store, or one that holds it all.
func (w *world) addPageCache() { w.mem.SetPageCache(pick[int64](w.rand, 0, 16<<10, 512<<10, 1<<30)) }

// disturbPageCache now and then evicts pages, or flips a bit in one. Neither may have any
// effect that a client can see. It requires d.mu.
func (d *disk) disturbPageCache(op memfs.Op, random *rand.Rand) {
	cached := d.CachedBytes()
	if last := d.lastCached; cached > 0 {
		switch random.IntN(32) {
		case 0:
			d.EvictPages(random.Int64N(cached))
		case 1, 2:
			d.FlipCachedBit(last.Path, last.Offset+random.Int64N(int64(last.Bytes)+1), random.IntN(8))
		}
	}
	if op.Bytes > 0 && filepath.Ext(op.Path) == ".sst" {
		d.lastCached = op
	}
}
