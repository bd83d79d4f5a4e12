package vfs

// cost is the device traffic that a call other than a read or write causes.
type cost struct {
	writes, bytes int
}

// costs are estimates for ext4.
var costs = [opKinds]cost{
	OpCreate:   {1, 2 * SectorBytes},
	OpRemove:   {1, 2 * SectorBytes},
	OpRename:   {1, SectorBytes},
	OpLink:     {1, SectorBytes},
	OpMkdir:    {2, 8 * SectorBytes},
	OpSyncDir:  {2, 3 * SectorBytes},
	OpAllocate: {1, SectorBytes},
	OpTruncate: {2, 2 * SectorBytes},
	OpSync:     {2, 4 * SectorBytes},
}
