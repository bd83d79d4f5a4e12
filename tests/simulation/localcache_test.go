package simulation

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

const localCacheDir, localCacheFile = "/ssd", "/ssd/sluice-cache/PAGES"

// addLocalCache gives some machines a local disk, with room for one page, for a few, or for the store.
func (w *world) addLocalCache() {
	random := rand.New(rand.NewPCG(w.diskRand.Uint64(), 0))
	if random.IntN(3) == 0 {
		w.options.LocalCache = db.LocalCache{Dir: localCacheDir, Bytes: pick[int64](random, 300<<10, 2<<20, 0)}
		w.localDisk = memfs.New()
		w.localDisk.SetPageCache(pick[int64](random, 0, 1<<20))
	}
}

// machine is the store's disk with a local one beside it.
type machine struct {
	*memfs.FS
	local *memfs.FS
}

func (m machine) LocalDisk() vfs.FS { return m.local }

// startLocalDisk returns the life's file system. The local disk fails in every way, and
// none of that is recorded as a fault, because it excuses no error.
func (l *life) startLocalDisk() (_ vfs.FS, stop func()) {
	local := l.localDisk
	if local == nil {
		return l.disk.FS, func() {}
	}
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(l.cutSeed, 2))
	local.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
		mu.Lock()
		defer mu.Unlock()
		if l.disk.Crashed() {
			return memfs.Fault{CutPower: true}
		}
		return disturbLocalDisk(local, op, random)
	})
	return machine{l.disk.FS, local}, func() {
		if s := local.Stats(); !local.Crashed() && s.OpenFiles+s.Locks > 0 {
			l.fail("%d files and %d locks are left open on the local disk", s.OpenFiles, s.Locks)
		}
		l.localDisk = local.AfterPowerCut(l.cutSeed)
		l.localDisk.SetCapacity(0)
	}
}

func disturbLocalDisk(local *memfs.FS, op memfs.Op, random *rand.Rand) memfs.Fault {
	f := memfs.Fault{Delay: 50 * time.Microsecond, After: random.IntN(2) == 0}
	switch random.IntN(64) {
	case 0:
		f.Err = memfs.ErrInjected
	case 1:
		f.ShortBytes = 1 + random.IntN(op.Bytes+1)
	case 2:
		f.Delay, f.Late = 10*time.Millisecond<<random.IntN(12), random.IntN(2) == 0
	case 3:
		local.SetCapacity(local.Stats().UsedBytes + 1)
	case 4:
		local.SetCapacity(0)
	case 5:
		go func() { _ = local.Remove(context.Background(), localCacheFile) }() // it may be gone already
	case 6, 7, 8, 9:
		_ = local.FlipBit(localCacheFile, op.Offset+random.Int64N(int64(op.Bytes)+1), random.IntN(8)) // or it is past the end
	}
	return f
}
