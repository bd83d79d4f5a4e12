package memfs

// OpKind names a method of vfs.FS or vfs.File.
type OpKind int

// The kinds of operation. Close is none: it does no I/O that the caller depends on.
const (
	OpCreate OpKind = iota
	OpOpen
	OpRemove
	OpRename
	OpLink
	OpMkdir
	OpList
	OpSyncDir
	OpLock
	OpFreeBytes
	OpRead
	OpWrite
	OpAllocate
	OpTruncate
	OpSync
	OpSize
	opKinds
)

var opNames = [opKinds]string{
	"create", "open", "remove", "rename", "link", "mkdir", "list", "syncdir", "lock", "freebytes",
	"read", "write", "allocate", "truncate", "sync", "size",
}

func (k OpKind) String() string { return opNames[k] }

// Mutates reports whether the operation can change what is stored, or what is durable.
func (k OpKind) Mutates() bool {
	switch k {
	case OpOpen, OpList, OpLock, OpFreeBytes, OpRead, OpSize:
		return false
	}
	return true
}
