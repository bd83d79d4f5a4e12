package advise

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/cmd/internal/study"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

const wanted = `the output of "sluice ycsb --json", a study's results.json, or a db.Stats saved as JSON`

// ycsbOutput is the part of what "sluice ycsb --json" prints that advice needs.
type ycsbOutput struct {
	Results []ycsb.Result `json:"results"`
	Stats   db.Stats      `json:"stats"`
}

// Read returns the loads in a benchmark's output, a study's results or a saved
// db.Stats: one for each volume, or for each phase of a study.
func Read(r io.Reader) ([]Load, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, fmt.Errorf("not one JSON object (%w); want %s", err, wanted)
	}
	var loads []Load
	switch {
	case fields["settings"] != nil:
		loads, err = decode(data, studyLoads)
	case fields["stats"] != nil:
		loads, err = decode(data, ycsbLoads)
	case fields["uptime_ns"] != nil:
		loads, err = decode(data, func(s db.Stats) []Load { return statsLoads(s, "The store", s.Uptime) })
	default:
		err = fmt.Errorf("the JSON is not %s", wanted)
	}
	if err != nil {
		return nil, err
	}
	if len(loads) == 0 {
		return nil, errors.New("it holds no volume and no finished workload")
	}
	for _, l := range loads {
		if l.Elapsed <= 0 || min(l.IO.Ops, l.IO.ReadBytes, l.IO.WriteBytes, l.UsedBytes, l.FreeBytes) < 0 {
			return nil, fmt.Errorf("%q covers no time, or has a negative counter", l.Name)
		}
	}
	return loads, nil
}

func decode[T any](data []byte, loads func(T) []Load) ([]Load, error) {
	var v T
	if err := json.Unmarshal(data, &v); err != nil {
		return nil, err
	}
	return loads(v), nil
}

// ycsbLoads counts only the time in which workloads ran, or setting them up would dilute the rates.
func ycsbLoads(out ycsbOutput) []Load {
	var names []string
	var elapsed time.Duration
	for _, r := range out.Results {
		names = append(names, r.Workload)
		elapsed += r.Elapsed
	}
	return statsLoads(out.Stats, "Workload "+strings.Join(names, "+"), elapsed)
}

func statsLoads(s db.Stats, name string, elapsed time.Duration) (loads []Load) {
	tiers := Tiers{Memory: s.Reads.BlockHits, PageCache: s.Reads.PageCacheHits, LocalDisk: s.Reads.LocalCacheHits, Volume: s.Reads.BlockMiss}
	readVolumes := 0
	for _, v := range s.Volumes {
		if v.IO.Foreground.ReadBytes > 0 {
			readVolumes++
		}
	}
	for _, v := range s.Volumes {
		l := Load{
			Name: name + " on " + v.Dir, Elapsed: elapsed, Budget: v.IO.Budget, IO: v.IO.Total(),
			ReadOps: readOps(v.IO.Foreground, s.Writes.LogWrites), ReadBytes: v.IO.Foreground.ReadBytes,
			UsedBytes: v.UsedBytes, FreeBytes: v.FreeBytes,
			DataBytes: s.Tree.TableBytes, MemoryBytes: s.Memory.LimitBytes, Tiers: tiers, ReadVolumes: readVolumes,
		}
		l.Budget.IOPS = cmp.Or(l.Budget.IOPS, max(0, v.IO.Effective.IOPS))
		l.Budget.BytesPerSec = cmp.Or(l.Budget.BytesPerSec, max(0, v.IO.Effective.BytesPerSec))
		l.Learned = l.Budget != v.IO.Budget
		if s.Writes.Commits == 0 && v.IO.Foreground.Ops > 0 {
			l.Leftover = v.IO.Compaction
		}
		loads = append(loads, l)
	}
	return loads
}

// readOps takes the log's writes out of a volume's foreground operations.
func readOps(foreground ratelimit.ClassStats, logWrites int64) int64 {
	switch {
	case foreground.ReadBytes == 0:
		return 0
	case foreground.WriteBytes == 0:
		return foreground.Ops
	}
	return max(0, foreground.Ops-max(logWrites, foreground.WriteBytes/ratelimit.DefaultOpBytes))
}

func studyLoads(r study.Results) (loads []Load) {
	for _, e := range []struct {
		name study.Experiment
		runs study.Runs
	}{{study.Limiter, r.Limiter}, {study.Compression, r.Compression}, {study.Volumes, r.Volumes}} {
		for _, run := range e.runs {
			for _, p := range run.Phases {
				l := phaseLoad(p)
				l.Name = strings.Join([]string{string(e.name), run.Name, run.DataSet, p.Workload}, "/")
				l.Budget, l.MemoryBytes = r.Settings.Budget, r.Settings.MemoryBytes()
				// Where the study did not note the size on disk, the records' own size bounds it.
				l.DataBytes = cmp.Or(run.TableBytes, p.Records*(ycsb.KeyBytes+ycsb.DefaultValueBytes))
				l.UsedBytes = l.DataBytes
				loads = append(loads, l)
			}
		}
	}
	return loads
}

// phaseLoad sums a phase's timeline. That does not tell reads from writes, so all bytes count as read.
func phaseLoad(p study.Phase) Load {
	var from, ops, foregroundOps, mergeOps, bytes, foregroundBytes, mergeBytes, iopsWait, bandwidthWait float64
	for _, s := range p.Timeline {
		span := float64(s.Seconds) - from
		from += span
		ops += span * s.IOPS.Total()
		foregroundOps += span * float64(s.IOPS.Foreground)
		mergeOps += span * float64(s.IOPS.Compaction)
		bytes += span * s.BytesPerSec.Total()
		foregroundBytes += span * float64(s.BytesPerSec.Foreground)
		mergeBytes += span * float64(s.BytesPerSec.Compaction)
		iopsWait += span * float64(s.Waiting.IOPS)
		bandwidthWait += span * float64(s.Waiting.Bandwidth)
	}
	l := Load{Elapsed: p.Elapsed, IO: ratelimit.ClassStats{
		Ops: int64(ops), ReadBytes: int64(bytes), IOPSWait: duration(iopsWait), BandwidthWait: duration(bandwidthWait),
	}}
	reads := p.Kinds[ycsb.Read].Count + p.Kinds[ycsb.Scan].Count
	// Durable writes put the log's many operations in the foreground, beside the reads.
	if reads > 0 && !p.Durable {
		l.ReadOps, l.ReadBytes = int64(foregroundOps), int64(foregroundBytes)
	}
	if reads > 0 && reads == p.Total.Count {
		l.Leftover = ratelimit.ClassStats{Ops: int64(mergeOps), ReadBytes: int64(mergeBytes)}
	}
	return l
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
