package db

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/sstable"
)

// timingOdds: one call in this many is timed, since reading the clock costs a cached Get a fifth of its time.
const timingOdds = 16

type counts struct {
	userBytes                 atomic.Int64
	getLatency, commitLatency timings
}

type timings struct {
	counts [len(Histogram{}.Counts)]atomic.Int64
	sum    atomic.Int64
}

func (t *timings) begin() (start time.Time) {
	if rand.Uint32()%timingOdds == 0 {
		start = time.Now()
	}
	return start
}

func (t *timings) end(start time.Time) {
	if !start.IsZero() {
		took := time.Since(start)
		t.counts[min(bits.Len64(uint64(took.Microseconds())), len(t.counts)-1)].Add(1)
		t.sum.Add(int64(took))
	}
}

func (t *timings) histogram() Histogram {
	h := Histogram{Sum: time.Duration(t.sum.Load())}
	for i := range h.Counts {
		h.Counts[i] = t.counts[i].Load()
	}
	return h
}

// Stats costs no I/O. After Close it returns the final counters, and an empty tree.
func (d *DB) Stats() Stats {
	env, reads := d.tree.Env, &d.reads
	s := Stats{
		Uptime: time.Since(d.opened),
		Reads: ReadStats{
			Gets: reads.Gets.Load(), NotFound: reads.NotFound.Load(), Scans: reads.Scans.Load(),
			MemtableHit: reads.MemtableHits.Load(), RecordHits: reads.RecordHits.Load(), RecordMiss: reads.RecordMisses.Load(),
			BlockHits: env.Blocks.Reads(sstable.Memory), PageCacheHits: env.Blocks.Reads(sstable.PageCache),
			LocalCacheHits: env.Blocks.Reads(sstable.LocalDisk), BlockMiss: env.Blocks.Reads(sstable.Volume),
			GetLatency: d.counts.getLatency.histogram(),
		},
		Memory: MemoryStats{
			LimitBytes: env.Arena.Limit(), MemtableBytes: d.pool.memtables.Bytes(),
			RecordBytes: env.Cache.Bytes(cache.Record), BlockBytes: env.Cache.Bytes(cache.Block), IndexBytes: env.Cache.Bytes(cache.Index) + env.Cache.Bytes(cache.Reserved) + d.pool.summaries.HeldBytes(),
		},
		Tree: TreeStats{Settled: true},
	}
	if w, b := d.writes, d.worker; w != nil {
		s.Writes = WriteStats{
			Commits: w.Commits.Load(), UserBytes: d.counts.userBytes.Load(), LogWrites: w.LogWrites.Load(), LogBytes: w.LogBytes.Load(),
			Flushes: b.Flushes.Load(), FlushBytes: b.FlushBytes.Load(), Merges: b.Merges.Load(), MergeBytes: b.MergeBytes.Load(),
			PacingWait: time.Duration(w.PacingWait.Load()), CommitLatency: d.counts.commitLatency.histogram(),
		}
		b.Wake(context.Background())
		status := b.Status()
		s.Tree = TreeStats{GarbageBytes: status.GarbageBytes, Debt: status.Debt, Settled: status.Settled}
	}
	used := d.addTables(&s.Tree)
	for _, v := range d.tree.Volumes.All {
		s.Volumes = append(s.Volumes, VolumeStats{v.Dir, v.Direct(), used[v.ID], v.FreeBytes(), v.Limiter.Stats()})
	}
	return s
}

// addTables fills in the sizes in t, and returns the bytes on each volume.
func (d *DB) addTables(t *TreeStats) map[uint64]int64 {
	state, _, err := d.tree.Acquire()
	if err != nil {
		return nil
	}
	defer state.Release()
	used := map[uint64]int64{}
	t.TableBytes = state.Bytes
	for _, run := range state.Runs {
		t.Runs = append(t.Runs, RunStats{len(run.Tables), run.Bytes, run.Entries})
		for _, table := range run.Tables {
			used[table.Volume] += table.Bytes
		}
	}
	for _, f := range state.Manifest.Logs {
		t.LogBytes += f.Bytes
	}
	used[state.Manifest.LogVolume] += t.LogBytes
	return used
}
