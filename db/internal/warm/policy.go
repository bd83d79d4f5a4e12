package warm

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/sstable"
)

const (
	// The file takes at most this part of the tables' bytes and of the free space. It is
	// removed if either falls until the file is twice that.
	tableShare, roomShare = 4, 8
	// It takes no longer than this to write or read at the volume's bandwidth, which is assumed if it is not known.
	transferTime       = 2 * time.Second
	assumedBytesPerSec = 256 << 20
	// closePatience is the most that saving adds to Close, even on a hung volume.
	closePatience = 2 * transferTime

	// An open store saves, in case it is killed, no more often than minPause, and
	// with no more than this part of the bandwidth.
	minPause       = 30 * time.Second
	bandwidthShare = 200

	// The file is outdated once this part of it would change.
	changeShare = 16
	// Fewer items than this are read back in a moment without a file. The smallest stores need fewer.
	usualMinItems, memoryPerItem = 256, 64 << 10
)

// lastSave describes the file, and the store when the file was written or loaded.
type lastSave struct {
	at            time.Time
	reads, misses int64
	items         int
	tables        []uint64 // their ids, sorted
}

func (k *Keeper) memory() int64 { return k.tree.Env.Arena.Limit() }

func (k *Keeper) minItems() int { return int(min(k.memory()/memoryPerItem, usualMinItems)) }

// misses counts the blocks that were not in the store's own memory.
func (k *Keeper) misses() int64 {
	blocks := k.tree.Env.Blocks
	return blocks.Reads(sstable.PageCache) + blocks.Reads(sstable.LocalDisk) + blocks.Reads(sstable.Volume)
}

func (k *Keeper) bytesPerSec() float64 {
	return float64(cmp.Or(max(k.home.Limiter.Stats().Effective.BytesPerSec, 0), assumedBytesPerSec))
}

func (k *Keeper) roomBytes() int64 { return min(k.room.Load(), k.home.FreeBytes()) }

func (k *Keeper) maxBytesByMemory() int64 { return k.memory() - memplan.NotWarmed.Of(k.memory()) }

func (k *Keeper) maxBytes(v *tree.Version) int64 {
	byTime := int64(k.bytesPerSec() * transferTime.Seconds())
	return min(k.maxBytesByMemory(), v.Bytes/tableShare, k.roomBytes()/roomShare, byTime)
}

func (k *Keeper) nextSave() time.Time {
	seconds := float64(k.fileBytes) * bandwidthShare / k.bytesPerSec()
	return k.last.at.Add(max(minPause, time.Duration(seconds*float64(time.Second))))
}

// inTheWay reports whether the file has become too large for the store or for the free space.
func (k *Keeper) inTheWay() bool {
	if k.fileBytes <= 0 {
		return false
	}
	v, err := k.tree.Tables()
	if err != nil {
		return false
	}
	defer k.tree.Drop(v)
	return k.fileBytes > 2*min(v.Bytes/tableShare, k.roomBytes()/roomShare)
}

// outdated reports whether the store is worth a file, and a new one would be much better than the last.
func (k *Keeper) outdated() bool {
	if k.reads()-k.last.reads < int64(k.minItems()) {
		return false
	}
	v, err := k.tree.Tables()
	if err != nil {
		return false
	}
	defer k.tree.Drop(v)
	if v.Bytes < memplan.MinWarmedTables.Of(k.memory()) || k.maxBytes(v) <= 0 {
		return false
	}
	var newBytes int64
	for _, table := range v.ByNum {
		if _, known := slices.BinarySearch(k.last.tables, table.ID); !known {
			newBytes += table.Bytes
		}
	}
	return newBytes > max(k.fileBytes, 0)/changeShare || k.misses()-k.last.misses > int64(k.last.items/changeShare)
}
