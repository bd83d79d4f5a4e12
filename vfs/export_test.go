package vfs

const (
	MaxReads         = maxReads
	RequestsInFlight = requestsInFlight
)

var (
	ErrWriterEnded = errWriterEnded
	SyncCost       = syncCost
)

// Fallback is OS where direct I/O is refused.
func Fallback() FS { return newOS(drainCache) }
