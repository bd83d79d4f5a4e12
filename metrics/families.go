package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// family is one metric name, with the labels that it has beside "store".
type family struct {
	name, help string
	kind       prometheus.ValueType
	labels     []string
}

// families holds everything declared below.
var families []*family

func declare(kind prometheus.ValueType, name, help string, labels ...string) *family {
	f := &family{"sluice_" + name, help, kind, labels}
	families = append(families, f)
	return f
}

const (
	counter   = prometheus.CounterValue
	gauge     = prometheus.GaugeValue
	histogram = prometheus.UntypedValue // a histogram's samples do not take a value type
)

var (
	writable = declare(gauge, "writable", "1 if the store accepts writes, 0 if it refuses them.")
	uptime   = declare(gauge, "uptime_seconds", "Time since the store was opened.")
)

var (
	budgetBytes = declare(gauge, "budget_bytes_per_second", "Bandwidth budget, as stated and as in force after learning and margin.", "volume", "limit")
	budgetOps   = declare(gauge, "budget_operations_per_second", "Operation budget, as stated and as in force after learning and margin.", "volume", "limit")
	ioRequests  = declare(counter, "io_requests_total", "Requests sent to the volume.", "volume", "class")
	ioOps       = declare(counter, "io_operations_total", "Operations charged to the budget.", "volume", "class")
	ioBytes     = declare(counter, "io_bytes_total", "Bytes charged to the budget.", "volume", "class", "direction")
	ioWait      = declare(counter, "io_wait_seconds_total", "Time that requests waited, summed over requests.", "volume", "class", "cause")
	ioOldest    = declare(gauge, "io_oldest_request_seconds", "Age of the oldest request now at the device.", "volume")
	directIO    = declare(gauge, "volume_direct_io", "1 if I/O bypasses the page cache, 0 if the file system refused that.", "volume")
	usedBytes   = declare(gauge, "volume_used_bytes", "Space that the store takes on the volume.", "volume")
	freeBytes   = declare(gauge, "volume_free_bytes", "Space left on the volume.", "volume")
)

func (s scrape) volume(dir string, v db.VolumeStats) {
	s.limit(budgetBytes, v.IO.Budget.BytesPerSec, dir, "stated")
	s.limit(budgetBytes, v.IO.Effective.BytesPerSec, dir, "effective")
	s.limit(budgetOps, v.IO.Budget.IOPS, dir, "stated")
	s.limit(budgetOps, v.IO.Effective.IOPS, dir, "effective")
	for _, c := range ratelimit.Classes {
		class, use := c.String(), v.IO.Class(c)
		s.count(ioRequests, use.Requests, dir, class)
		s.count(ioOps, use.Ops, dir, class)
		s.count(ioBytes, use.ReadBytes, dir, class, "read")
		s.count(ioBytes, use.WriteBytes, dir, class, "write")
		s.duration(ioWait, use.IOPSWait, dir, class, "iops")
		s.duration(ioWait, use.BandwidthWait, dir, class, "bandwidth")
		s.duration(ioWait, use.DeviceWait, dir, class, "device")
	}
	s.duration(ioOldest, v.IO.OldestInFlight, dir)
	s.flag(directIO, v.DirectIO, dir)
	s.count(usedBytes, v.UsedBytes, dir)
	s.count(freeBytes, v.FreeBytes, dir)
}

var (
	runs         = declare(gauge, "runs", "Sorted runs in the tree.")
	tables       = declare(gauge, "tables", "Table files in the tree.")
	tableBytes   = declare(gauge, "table_bytes", "Size of the table files.")
	logBytes     = declare(gauge, "log_bytes", "Size of the log files.")
	garbageBytes = declare(gauge, "garbage_bytes", "Estimated table bytes that are overwritten, deleted or expired.")
	mergeDebt    = declare(gauge, "merge_debt_ratio", "How near runs or garbage are to their bounds, from 0 to 1.")
	settled      = declare(gauge, "settled", "1 if no flush or merge is running or wanted.")
)

func (s scrape) tree(t db.TreeStats) {
	var files int64
	for _, run := range t.Runs {
		files += int64(run.Tables)
	}
	s.count(runs, int64(len(t.Runs)))
	s.count(tables, files)
	s.count(tableBytes, t.TableBytes)
	s.count(logBytes, t.LogBytes)
	s.count(garbageBytes, t.GarbageBytes)
	s.value(mergeDebt, t.Debt)
	s.flag(settled, t.Settled)
}

var (
	gets         = declare(counter, "gets_total", "Keys looked up.")
	notFound     = declare(counter, "gets_not_found_total", "Keys looked up that were absent.")
	scans        = declare(counter, "scans_total", "Scans and iterators started.")
	memtableHits = declare(counter, "memtable_hits_total", "Lookups answered by a memtable.")
	cacheLookups = declare(counter, "cache_lookups_total", "Lookups in the record and block caches.", "cache", "result")
	blockReads   = declare(counter, "block_reads_total", "Reads of table blocks, by the tier that served them.", "tier")
	getLatency   = declare(histogram, "get_duration_seconds", "Latency of a uniform sample of lookups.")
)

func (s scrape) reads(r db.ReadStats) {
	s.count(gets, r.Gets)
	s.count(notFound, r.NotFound)
	s.count(scans, r.Scans)
	s.count(memtableHits, r.MemtableHit)
	s.count(cacheLookups, r.RecordHits, "record", "hit")
	s.count(cacheLookups, r.RecordMiss, "record", "miss")
	s.count(cacheLookups, r.BlockHits, "block", "hit")
	s.count(cacheLookups, r.PageCacheHits+r.LocalCacheHits+r.BlockMiss, "block", "miss")
	s.count(blockReads, r.BlockHits, "memory")
	s.count(blockReads, r.PageCacheHits, "page_cache")
	s.count(blockReads, r.LocalCacheHits, "local_disk")
	s.count(blockReads, r.BlockMiss, "volume")
	s.histogram(getLatency, r.GetLatency)
}

var (
	commits       = declare(counter, "commits_total", "Batches committed.")
	userBytes     = declare(counter, "user_bytes_total", "Keys and values written, before compression.")
	writeJobs     = declare(counter, "writes_total", "Log writes, flushes and merges.", "activity")
	writtenBytes  = declare(counter, "written_bytes_total", "Bytes written by the log, flushes and merges.", "activity")
	pacingWait    = declare(counter, "pacing_wait_seconds_total", "Time that writers were held back, summed over writers.")
	commitLatency = declare(histogram, "commit_duration_seconds", "Latency of a uniform sample of commits.")
)

func (s scrape) writes(w db.WriteStats) {
	s.count(commits, w.Commits)
	s.count(userBytes, w.UserBytes)
	s.count(writeJobs, w.LogWrites, "log")
	s.count(writeJobs, w.Flushes, "flush")
	s.count(writeJobs, w.Merges, "merge")
	s.count(writtenBytes, w.LogBytes, "log")
	s.count(writtenBytes, w.FlushBytes, "flush")
	s.count(writtenBytes, w.MergeBytes, "merge")
	s.duration(pacingWait, w.PacingWait)
	s.histogram(commitLatency, w.CommitLatency)
}

var (
	memoryLimit = declare(gauge, "memory_limit_bytes", "Memory budget, of the whole pool if the store is in one.")
	memoryBytes = declare(gauge, "memory_bytes", "Memory in use, by the whole pool if the store is in one.", "use")
)

func (s scrape) memory(m db.MemoryStats) {
	s.count(memoryLimit, m.LimitBytes)
	s.count(memoryBytes, m.MemtableBytes, "memtables")
	s.count(memoryBytes, m.RecordBytes, "records")
	s.count(memoryBytes, m.BlockBytes, "blocks")
	s.count(memoryBytes, m.IndexBytes, "indexes")
}
