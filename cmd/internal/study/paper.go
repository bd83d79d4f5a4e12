package study

import "time"

// The paper's scale.
const (
	PaperRecords    = 10_000_000
	PaperOperations = 5_000_000

	paperCacheBytes = 1_000_000_000
)

// What the paper measured, with RocksDB on a real PL0 volume. Keys are the names
// of limiter modes, compressions and data sets; it gives no figure for a missing one.
var (
	paperLoadOpsPerSec = map[string]float64{"none": 27_000, "iops-1s": 34_000, "dual-1s": 32_000, "dual-20ms": 32_000}
	paperWorstLoad     = map[string]time.Duration{"none": 16 * time.Second, "iops-1s": 42 * time.Second, "dual-20ms": 2900 * time.Millisecond}
	paperWorstRead     = map[string]time.Duration{"iops-1s": 812 * time.Millisecond, "dual-1s": 825 * time.Millisecond, "dual-20ms": 20 * time.Millisecond}
	paperThroughput    = map[string]float64{"none": 1, "dual-20ms": 1.207} // mean of A to F

	paperSpaceSaved = map[string]map[string]float64{
		"lz4":  {"low": 0.007, "medium": 0.267, "high": 0.472},
		"zstd": {"low": 0.352, "medium": 0.527, "high": 0.732},
	}
	// paperZSTDGain is ZSTD's throughput above LZ4's, over the data sets. For C it gives only the upper end.
	paperZSTDGain = map[string]struct{ least, most float64 }{"Load": {0.37, 0.67}, "A": {0.03, 0.07}, "C": {most: 0.04}}
)

// What the second paper measured, with PostgreSQL on four volumes against one.
const (
	paperVolumesGain       = 0.23 // in throughput
	paperVolumesLatencyCut = 0.59 // in the worst latency
)
