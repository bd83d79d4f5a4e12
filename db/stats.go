package db

import (
	"time"

	"github.com/sluice/sluice/ratelimit"
)

// Stats is a store's state, and its counters since Open.
type Stats struct {
	Volumes []VolumeStats `json:"volumes"` // the store's own directory first
	Tree    TreeStats     `json:"tree"`
	Reads   ReadStats     `json:"reads"`
	Writes  WriteStats    `json:"writes"`
	Memory  MemoryStats   `json:"memory"` // of the whole pool, if the store is in one
	Uptime  time.Duration `json:"uptime_ns"`
}

// VolumeStats describes one volume under a store.
type VolumeStats struct {
	Dir       string          `json:"dir"`
	DirectIO  bool            `json:"direct_io"` // false if the file system refuses it, or accepts it and caches anyway
	UsedBytes int64           `json:"used_bytes"`
	FreeBytes int64           `json:"free_bytes"`
	IO        ratelimit.Stats `json:"io"` // this store's share, if it is in a pool
}

// TreeStats describes the tables on disk.
type TreeStats struct {
	Runs         []RunStats `json:"runs"` // sorted runs, newest first
	TableBytes   int64      `json:"table_bytes"`
	LogBytes     int64      `json:"log_bytes"`
	GarbageBytes int64      `json:"garbage_bytes"` // estimated: overwritten, deleted or expired
	Debt         float64    `json:"debt"`          // 0 to 1: how near runs or garbage are to their bounds
	Settled      bool       `json:"settled"`       // no flush or merge is running or wanted
}

// RunStats describes one sorted run.
type RunStats struct {
	Tables  int   `json:"tables"`
	Bytes   int64 `json:"bytes"`
	Entries int64 `json:"entries"`
}

// ReadStats counts reads and where they were answered.
type ReadStats struct {
	Gets        int64 `json:"gets"`      // keys looked up
	NotFound    int64 `json:"not_found"` // of those
	Scans       int64 `json:"scans"`     // and iterators
	MemtableHit int64 `json:"memtable_hits"`
	RecordHits  int64 `json:"record_hits"`
	RecordMiss  int64 `json:"record_misses"`

	// Each read of a table's blocks counts once, under the tier that served it.
	BlockHits      int64 `json:"block_hits"`       // the store's own memory
	PageCacheHits  int64 `json:"page_cache_hits"`  // the machine's spare memory
	LocalCacheHits int64 `json:"local_cache_hits"` // the local disk
	BlockMiss      int64 `json:"block_misses"`     // the volume

	GetLatency Histogram `json:"get_latency"`
}

// WriteStats counts writes and the work that they caused.
type WriteStats struct {
	Commits       int64         `json:"commits"`
	UserBytes     int64         `json:"user_bytes"` // keys and values, before compression
	LogWrites     int64         `json:"log_writes"`
	LogBytes      int64         `json:"log_bytes"`
	Flushes       int64         `json:"flushes"`
	FlushBytes    int64         `json:"flush_bytes"`
	Merges        int64         `json:"merges"`
	MergeBytes    int64         `json:"merge_bytes"`    // written
	PacingWait    time.Duration `json:"pacing_wait_ns"` // summed over writers
	CommitLatency Histogram     `json:"commit_latency"`
}

// MemoryStats splits the memory budget by use.
type MemoryStats struct {
	LimitBytes    int64 `json:"limit_bytes"`
	MemtableBytes int64 `json:"memtable_bytes"`
	RecordBytes   int64 `json:"record_bytes"`
	BlockBytes    int64 `json:"block_bytes"`
	IndexBytes    int64 `json:"index_bytes"` // indexes and filters
}

// Histogram counts a uniform sample of calls by latency. Counts[i] holds those
// that took less than 2^i microseconds and fit no earlier bucket; the last holds the rest.
type Histogram struct {
	Counts [26]int64     `json:"counts"`
	Sum    time.Duration `json:"sum_ns"`
}
