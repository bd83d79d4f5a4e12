// Package memplan divides a memory budget. Every fraction of Options.MemoryBytes is here.
//
// A share is a ceiling, not a reservation: an activity takes memory from the arena only
// while it runs, and the cache has whatever is left. So the shares that must add up to
// less than the budget are those in use together, which the tests of this package sum.
package memplan

// Share is a part of the budget.
type Share struct {
	parts    int64 // the share is one part in this many
	maxBytes int64 // 0 for no bound
}

// Of returns the size of the share in a budget.
func (s Share) Of(budget int64) int64 {
	if s.maxBytes == 0 {
		return budget / s.parts
	}
	return min(budget/s.parts, s.maxBytes)
}

// What writing takes.
var (
	// Memtable is the size at which one is flushed. A larger one would slow recovery.
	Memtable = Share{parts: 5, maxBytes: 128 << 20}
	// Batch is the largest that goes through a memtable. Larger ones go straight to tables.
	Batch = Share{parts: 20, maxBytes: 16 << 20}
	// MinFlushable stays usable by the stores of a pool that can flush, whatever the others hold.
	MinFlushable = Share{parts: 8}
)

// The writers of a pool are slowed from when its memtables hold MemtablesSlow of the
// budget, and are stopped at MemtablesStop.
const MemtablesSlow, MemtablesStop = 0.5, 0.65

// What an ingest takes.
var (
	// SortBuffer holds unsorted input. One is filled while another is written.
	SortBuffer = Share{parts: 4, maxBytes: 512 << 20}
	// LargeBatches bounds those that are going straight to tables at one time, though any two may.
	LargeBatches = Share{parts: 4}
	// IngestChunk is the input that one goroutine compresses at a time.
	IngestChunk = Share{parts: 256, maxBytes: 256 << 10}
	// IngestValue is the largest value that may wait in memory while the next is copied.
	IngestValue = Share{parts: 128}
)

// IngestChunks is how many chunks an ingest has in flight.
const IngestChunks = 8

// What merges and long scans take.
var (
	MergeCursors = Share{parts: 4}  // of one merge, with their buffers and the collector's slack
	MergeBuffers = Share{parts: 16} // the reads of those cursors
	// WideMergeBuffers takes the place of MergeBuffers where that would make the reads small.
	WideMergeBuffers = Share{parts: 6}
	ScanCursors      = Share{parts: 4}  // of all the long scans of a store
	ScanBuffers      = Share{parts: 16} // the reads of one scan
)

// What the caches keep on the Go heap.
var (
	// Summaries locate the index and filter pages of tables. No byte saves more reads.
	Summaries = Share{parts: 3}
	// HeldPages, a part of Summaries, are index and filter pages that are read without a lock.
	HeldPages = Share{parts: 6}
	// HottestBlocks are kept decompressed even when no memory is spare. The collector takes as much again.
	HottestBlocks = Share{parts: 64}
)

// ReservedPages are the prefix filters and index pages that the cache keeps through a load.
// Memtables then take their shares of the rest.
var ReservedPages = Share{parts: 4}

// What a cache on a local disk keeps on the Go heap.
var (
	LocalIndex = Share{parts: 8}                     // it bounds the size of that cache, and grows as the cache fills
	LocalQueue = Share{parts: 16, maxBytes: 4 << 20} // the pages that wait to be written there
)

// Bounds within the caches. They take nothing from other uses.
var (
	IndexPages   = Share{parts: 2}                     // beyond this, pages are read one at a time, and filters are kept in part
	ResidentRuns = Share{parts: 3}                     // the small runs that every scan touches
	StoredBlock  = Share{parts: 32}                    // the largest block that is cached as stored
	DecodedBlock = Share{parts: 16, maxBytes: 1 << 30} // and decompressed
	PooledBuffer = Share{parts: 32}                    // the largest buffer that a call leaves for the next
	// NotWarmed is what a warm restart leaves for index pages and memtables.
	NotWarmed = Share{parts: 4}
	// Filters is what merges keep the filters of all but the lowest runs within.
	Filters = Share{parts: 3}
	// BesideDecoded is the records and blocks that never give way to decompressed blocks.
	BesideDecoded = Share{parts: 8}
	// NeverLent is withheld from decompressed blocks. It covers their index, and keeps
	// small changes in demand from recalling loans.
	NeverLent = Share{parts: 16}
)

// Sizes on disk that follow from the memory, because memtables do.
var (
	LogFile = Share{parts: 32, maxBytes: 16 << 20} // a few cover a memtable
	Ballast = Share{parts: 32, maxBytes: 8 << 20}  // the file that is deleted to make room on a full disk
	// MinWarmedTables is the smallest store that saves its cache. A smaller one is read in a moment.
	MinWarmedTables = Share{parts: 32, maxBytes: 16 << 20}
	MinTable        = Share{parts: 16}
	MinSlice        = Share{parts: 32} // of the key space, so that a small store has few files
)

// Heap returns what is set aside for request buffers and the collector's slack on them.
// They take up to about 32 MiB more than a small program does. Resident memory is
// promised to stay within a quarter over the budget, and what that quarter does not
// cover comes out of the cache. A tiny store's buffers are smaller, and need nothing.
func Heap(budget int64) int64 {
	const bufferBytes, tinyBudget = 32 << 20, 16 << 20
	if budget <= tinyBudget {
		return 0
	}
	return max(0, min(bufferBytes-budget/4, budget/3))
}
