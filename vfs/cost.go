package vfs

// cost is the device traffic caused by a call other than a read or write.
type cost struct {
	requests, bytes int
}

// These follow ext4, whose journal holds whole blocks; XFS writes less. A change
// pays for the blocks that it adds to the next commit, and a sync for the commit:
// one write of the blocks that every transaction touches, and one of its seal.
// Changes that share a commit cost the device less than they are charged.
var (
	createCost   = cost{1, 3 * SectorBytes} // inode, its bitmap, group summary
	removeCost   = cost{1, 3 * SectorBytes} // both bitmaps, group summary
	nameCost     = cost{1, SectorBytes}     // the file's inode
	allocateCost = cost{1, SectorBytes}     // block bitmap
	truncateCost = cost{2, 2 * SectorBytes} // the last block is read and rewritten
	syncCost     = cost{2, 6 * SectorBytes}
	syncDirCost  = cost{2, 4 * SectorBytes}
	mkdirCost    = cost{2, 9 * SectorBytes} // with its sync
)
