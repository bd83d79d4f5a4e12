package build

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

const (
	// A table is small if it is under this part of memplan.MinTable.
	smallTableShare = 8

	// Filters grow with the number of runs above the bottom, to keep false positives near 1% in all.
	// Each one doubles a read's latency, so where records are large they are made rarer still.
	bottomFilterBits, filterBits, deepFilterBits = 12, 16, 20
	maxFilterBits                                = 24
	deepRuns                                     = 10

	headroom     = 4 // tables that a volume must have room for, since others may be writing too
	maxFinishing = 4 // tables whose last writes and sync overlap the next one's
	// yieldBytes is about 0.2 ms of work.
	yieldBytes = 128 << 10
)

// Job says what an Output is for.
type Job struct {
	Version *tree.Version // the store's tables when the job began. Only their descriptions are used, so they need not be held
	Below   []tree.Run    // the runs whose versions the new entries hide
	// OnTop takes the place of Below in a job that may last. Each new table is set against the
	// runs that the store has at the time, so that the job keeps no merged table on the disk.
	OnTop    bool
	Replaced []*tree.Table // by a merge
	Bytes    int64         // about how much will be written

	Fences     [][]byte // nil for the store's own
	CleanSeq   keys.Seq // see manifest.Table
	SeqBase    keys.Seq // about where an ingest's writes will fall in the store's order
	Overwrites *Overwrites
}

// Output writes sorted entries to tables, cut at fences and by size. It must be finished.
type Output struct {
	ctx        context.Context
	tree       *tree.Tree
	below      []tree.Run
	onTop      bool
	fences     [][]byte
	cleanSeq   keys.Seq
	merged     bool // it replaces other tables
	overwrites *Overwrites
	placer     *volume.Placer
	opts       sstable.WriterOptions

	storeBytes    int64
	expectedBytes int64 // a guess at each table's real size
	roomBytes     int64 // that a volume must have for one, beside its first value

	open      *openTable
	payload   []byte
	unyielded int
	turn      tree.JobTurn
	tables    []*tree.Table
	bytes     int64 // of those that have ended
	finishing errgroup.Group
}

type openTable struct {
	*sstable.Writer
	table      *tree.Table
	volume     *volume.Volume
	file       vfs.File
	out        *vfs.Writer
	end        []byte // the fence at which it must stop
	maxBytes   int64
	tombstones int64
	pinned     int64
	addBytes   int64 // of entries of the kind keys.Add
	added      int64 // bytes, before block compression
}

// NewOutput prepares to write the tables of a job.
func NewOutput(ctx context.Context, t *tree.Tree, job Job) *Output {
	m, runsBelow := job.Version.Manifest, len(job.Below)
	if job.OnTop {
		runsBelow = len(job.Version.Runs)
	}
	used := map[uint64]int64{}
	for _, table := range m.Tables() {
		used[table.Volume] += table.Bytes
	}
	for _, table := range job.Replaced {
		used[table.Volume] -= table.Bytes
	}
	o := &Output{
		ctx: ctx, tree: t, below: job.Below, onTop: job.OnTop, fences: job.Fences, cleanSeq: job.CleanSeq,
		merged: job.Replaced != nil, overwrites: job.Overwrites, placer: t.Volumes.Placer(used),
	}
	if o.fences == nil {
		o.fences = m.Fences
	}
	o.opts.SeqBase, o.opts.Prefixes = job.SeqBase, m.Prefixes
	o.storeBytes = job.Version.Bytes
	o.expectedBytes = min(o.targetBytes(), job.Bytes)
	o.roomBytes = headroom * o.expectedBytes
	if job.Replaced == nil { // it may spread over every slice
		o.expectedBytes = min(o.targetBytes(), job.Bytes/int64(len(o.fences)+1))
	}
	switch {
	case runsBelow == 0:
		o.opts.FilterBits = bottomFilterBits
	case runsBelow < deepRuns:
		o.opts.FilterBits, o.opts.MaxFilterBits = filterBits, maxFilterBits
	default:
		o.opts.FilterBits, o.opts.MaxFilterBits = deepFilterBits, maxFilterBits
	}
	o.finishing.SetLimit(maxFinishing)
	return o
}

// targetBytes returns the size at which to cut the next table. It is smaller on
// several volumes, so that they fill evenly, and grows as a long ingest goes on.
func (o *Output) targetBytes() int64 {
	minBytes := memplan.MinTable.Of(o.tree.Env.Arena.Limit()) / int64(len(o.tree.Volumes.All))
	return compaction.TableBytes(max(o.storeBytes, o.bytes), minBytes)
}

// SmallTableBytes is the size under which neighbours are joined. It lies below every size
// at which a table is cut, or the same tables would be joined and cut for ever.
func SmallTableBytes(t *tree.Tree) int64 {
	small := min(memplan.MinTable.Of(t.Env.Arena.Limit())/int64(max(len(t.Volumes.All), smallTableShare)), sstable.MaxPagesBytes)
	if len(t.Volumes.All) > 1 {
		small = min(small, volume.MinTableBytes)
	}
	return small
}

// Bytes returns the size of the tables that have ended.
func (o *Output) Bytes() int64 { return o.bytes }

// writtenBytes is Bytes, with the table that is open.
func (o *Output) writtenBytes() int64 {
	if o.open == nil {
		return o.bytes
	}
	return o.bytes + o.open.out.Offset()
}

// Add writes e's version as the verdict says. Entries come in the order of keys.Compare.
func (o *Output) Add(e *keys.Entry, v compaction.Verdict, hot bool) error {
	o.unyielded += len(e.Key) + len(e.Payload)
	if o.unyielded >= yieldBytes {
		o.unyielded = 0
		o.turn.Yield(o.tree) // completed reads are waiting for a processor
		if err := o.ctx.Err(); err != nil {
			return err
		}
	}
	// The versions of a key stay in one table.
	if v.Newest && o.open != nil && o.open.endsBefore(e.Key) {
		if err := o.endTable(); err != nil {
			return err
		}
	}
	if v.Keep == nil {
		return nil
	}
	if o.open == nil {
		if err := o.beginTable(e.Key, int64(len(v.Keep))); err != nil {
			return err
		}
	}
	payload, err := o.tree.Env.Codec.ForTable(v.Keep, &o.payload)
	if err != nil {
		return err
	}
	size := int64(len(e.Key) + len(payload))
	o.open.added += size
	if v.Pinned {
		o.open.pinned += size
	} else if payload.Kind() == keys.Delete && payload.Deadline() == 0 {
		o.open.tombstones += size
	} else if payload.Kind() == keys.Add {
		o.open.addBytes += size
	}
	return o.open.Add(&keys.Entry{Key: e.Key, Seq: e.Seq, Payload: payload}, hot)
}

func (t *openTable) endsBefore(key []byte) bool {
	return t.Full(t.maxBytes) || !keys.Before(key, t.end)
}

func (o *Output) beginTable(key []byte, valueBytes int64) error {
	volumes := o.tree.Volumes
	t := new(openTable)
	t.volume, t.maxBytes = o.placer.Choose(o.expectedBytes, o.roomBytes+2*valueBytes)
	t.maxBytes = min(t.maxBytes, o.targetBytes())
	if i := slices.IndexFunc(o.fences, func(fence []byte) bool { return keys.Before(key, fence) }); i >= 0 {
		t.end = o.fences[i]
	}
	num := volumes.NewFileNum()
	t.table = tree.NewTable(&manifest.Table{Num: num, Volume: t.volume.ID, CleanSeq: o.cleanSeq}, volumes.TableFile(t.volume, num))
	o.tables = append(o.tables, t.table)
	var err error
	if t.file, err = volumes.CreateTable(o.ctx, t.volume, num, o.merged); err != nil {
		return err
	}
	t.out = vfs.NewWriter(o.ctx, t.file, min(o.expectedBytes, t.maxBytes))
	t.Writer = sstable.NewWriter(o.tree.Env.Blocks, &t.table.Meta, t.table.File, t.out, o.opts)
	o.open = t
	return nil
}

func (o *Output) endTable() (err error) {
	t := o.open
	if t.table.Reader, err = t.Finish(); err != nil {
		return err
	}
	o.open = nil
	o.placer.Placed(t.volume, t.table.Bytes)
	o.bytes += t.table.Bytes
	stored := float64(t.table.SummaryOffset) / float64(t.added)
	t.table.PinnedBytes = int64(float64(t.pinned) * stored)
	probes, tombstoneBytes, addBytes := t.Probes(), int64(float64(t.tombstones)*stored), int64(float64(t.addBytes)*stored)
	o.finishing.Go(func() error {
		err := t.out.Finish()
		if err == nil {
			err = t.file.Sync(o.ctx)
		}
		t.table.ShadowBytes = tombstoneBytes + o.shadowOf(t.table, probes, addBytes)
		return errors.Join(err, t.file.Close())
	})
	return nil
}

// Finish returns the tables, durable. If err is not nil, or finishing fails, it discards them.
func (o *Output) Finish(err error) ([]*tree.Table, error) {
	if err == nil && o.open != nil {
		err = o.endTable()
	}
	if t := o.open; t != nil {
		t.out.Abort()
		_ = t.file.Close() // it is about to be removed
	}
	for _, v := range o.tree.Volumes.All {
		if err == nil && slices.ContainsFunc(o.tables, func(t *tree.Table) bool { return t.Volume == v.ID }) {
			err = v.FS.SyncDir(o.ctx, v.Dir)
		}
	}
	if waited := o.finishing.Wait(); err == nil {
		err = waited
	}
	if err != nil {
		o.tree.Discard(o.tables...)
		return nil, err
	}
	return o.tables, nil
}

// SumBytes returns the size of some tables.
func SumBytes(tables []*tree.Table) (n int64) {
	for _, t := range tables {
		n += t.Bytes
	}
	return n
}
