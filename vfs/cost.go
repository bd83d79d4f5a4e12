package vfs

// Cost is the device traffic caused by a call other than a read or write.
type Cost struct {
	Requests, Bytes int
}

// These follow ext4, whose journal holds whole blocks; XFS writes less. A change
// pays for the blocks that it adds to the next commit, and a sync for the commit:
// one write of the blocks that every transaction touches, and one of its seal.
// Changes that share a commit cost the device less than they are charged.
var (
	createCost   = Cost{1, 3 * SectorBytes} // inode, its bitmap, group summary
	removeCost   = Cost{1, 3 * SectorBytes} // both bitmaps, group summary
	nameCost     = Cost{1, SectorBytes}     // the file's inode
	allocateCost = Cost{1, SectorBytes}     // block bitmap
	truncateCost = Cost{2, 2 * SectorBytes} // the last block is read and rewritten
	syncCost     = Cost{2, 6 * SectorBytes}
	syncDirCost  = Cost{2, 4 * SectorBytes}
	mkdirCost    = Cost{2, 9 * SectorBytes} // with its sync
)
