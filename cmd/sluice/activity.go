package main

import (
	"time"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// activity is what a store did during an interval, and its state at the end. Every float is
// a rate a second, or the mean number of callers or requests that were waiting.
type activity struct {
	Uptime  time.Duration `json:"uptime_ns"`
	Refusal string        `json:"refusal"`

	Gets         float64 `json:"gets"`
	Scans        float64 `json:"scans"`
	Commits      float64 `json:"commits"`
	UserBytes    float64 `json:"user_bytes"`
	WritersPaced float64 `json:"writers_paced"`

	GetsFrom   []tier           `json:"gets_from"`
	BlocksFrom []tier           `json:"blocks_from"`
	Volumes    []volumeActivity `json:"volumes"`
	Tree       db.TreeStats     `json:"tree"`
	Memory     db.MemoryStats   `json:"memory"`
}

// tier is a place that answers reads.
type tier struct {
	Name string  `json:"name"`
	Rate float64 `json:"rate"`
}

type volumeActivity struct {
	Dir           string           `json:"dir"`
	UsedBytes     int64            `json:"used_bytes"`
	FreeBytes     int64            `json:"free_bytes"`
	Limit         ratelimit.Budget `json:"limit"` // the rates in force
	OldestRequest time.Duration    `json:"oldest_request_ns"`
	Total         usage            `json:"total"`
	Classes       []usage          `json:"classes"`
}

// usage is the I/O of one class of work.
type usage struct {
	Class            string  `json:"class,omitempty"`
	Ops              float64 `json:"ops"`
	ReadBytes        float64 `json:"read_bytes"`
	WriteBytes       float64 `json:"write_bytes"`
	WaitingIOPS      float64 `json:"waiting_iops"`
	WaitingBandwidth float64 `json:"waiting_bandwidth"`
	WaitingDevice    float64 `json:"waiting_device"`
}

// interval is the time between two readings of a store's counters.
type interval time.Duration

func (i interval) rate(before, now int64) float64 {
	return float64(now-before) / time.Duration(i).Seconds()
}

func (i interval) waiting(before, now time.Duration) float64 { return float64(now-before) / float64(i) }

func (i interval) usage(class string, before, now ratelimit.ClassStats) usage {
	return usage{
		Class:            class,
		Ops:              i.rate(before.Ops, now.Ops),
		ReadBytes:        i.rate(before.ReadBytes, now.ReadBytes),
		WriteBytes:       i.rate(before.WriteBytes, now.WriteBytes),
		WaitingIOPS:      i.waiting(before.IOPSWait, now.IOPSWait),
		WaitingBandwidth: i.waiting(before.BandwidthWait, now.BandwidthWait),
		WaitingDevice:    i.waiting(before.DeviceWait, now.DeviceWait),
	}
}

func activityBetween(earlier, later admin.Status) activity {
	before, now := earlier.Stats, later.Stats
	reopened := now.Uptime <= before.Uptime || len(now.Volumes) != len(before.Volumes)
	if reopened { // Its counters began again at zero.
		before = db.Stats{Volumes: make([]db.VolumeStats, len(now.Volumes))}
	}
	i := interval(max(now.Uptime-before.Uptime, 1))
	a := activity{
		Uptime:       now.Uptime,
		Refusal:      later.Refusal,
		Gets:         i.rate(before.Reads.Gets, now.Reads.Gets),
		Scans:        i.rate(before.Reads.Scans, now.Reads.Scans),
		Commits:      i.rate(before.Writes.Commits, now.Writes.Commits),
		UserBytes:    i.rate(before.Writes.UserBytes, now.Writes.UserBytes),
		WritersPaced: i.waiting(before.Writes.PacingWait, now.Writes.PacingWait),
		GetsFrom: []tier{
			{"memtables", i.rate(before.Reads.MemtableHit, now.Reads.MemtableHit)},
			{"record cache", i.rate(before.Reads.RecordHits, now.Reads.RecordHits)},
			{"tables", i.rate(before.Reads.RecordMiss, now.Reads.RecordMiss)},
		},
		BlocksFrom: []tier{
			{"memory", i.rate(before.Reads.BlockHits, now.Reads.BlockHits)},
			{"page cache", i.rate(before.Reads.PageCacheHits, now.Reads.PageCacheHits)},
			{"local disk", i.rate(before.Reads.LocalCacheHits, now.Reads.LocalCacheHits)},
			{"volume", i.rate(before.Reads.BlockMiss, now.Reads.BlockMiss)},
		},
		Tree:   now.Tree,
		Memory: now.Memory,
	}
	for n, v := range now.Volumes {
		old := before.Volumes[n].IO
		volume := volumeActivity{
			Dir: v.Dir, UsedBytes: v.UsedBytes, FreeBytes: v.FreeBytes,
			Limit: v.IO.Effective, OldestRequest: v.IO.OldestInFlight,
			Total: i.usage("", old.Total(), v.IO.Total()),
		}
		for _, class := range ratelimit.Classes {
			volume.Classes = append(volume.Classes, i.usage(class.String(), old.Class(class), v.IO.Class(class)))
		}
		a.Volumes = append(a.Volumes, volume)
	}
	return a
}
