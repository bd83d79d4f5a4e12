package background

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
	"github.com/sluice/sluice/vfs"
)

const (
	// A table is about this part of its volume's data, so that tables stay few but can be spread evenly.
	tableShare    = 24
	maxTableBytes = 256 << 20
	// and at least this part of the memory.
	minTableShare = 16
	// One under this part of that is small.
	smallTableShare = 8

	// Filters grow with the number of runs above the bottom, to keep false positives near 1% in all.
	// Each one doubles a read's latency, so where records are large they are made rarer still.
	bottomFilterBits, filterBits, deepFilterBits = 12, 16, 20
	maxFilterBits                                = 24
	deepRuns                                     = 10

	headroom     = 4 // tables that a volume must have room for, since others may be writing too
	maxFinishing = 4 // tables whose last writes and sync overlap the next one's
	// yieldBytes is about 0.2 ms of work. Yielding more often would leave a flush queueing behind writers.
	yieldBytes = 128 << 10
)

// output writes sorted entries to tables, cut at fences and by size.
type output struct {
	ctx     context.Context
	tree    *tree.Tree
	below   []tree.Run // the runs that these entries shadow
	fences  [][]byte
	placer  *volume.Placer
	opts    sstable.WriterOptions
	target  int64
	expect  int64 // a guess at each table's size
	room    int64 // that a volume must have for one, beside its first value
	cleanTo keys.Seq
	merged  bool // it replaces other tables
	// intake, if set, is asked before each table and told after it.
	intake *intake

	open      *openTable
	payload   []byte
	unyielded int
	tables    []*tree.Table
	finishing errgroup.Group
}

type openTable struct {
	*sstable.Writer
	table      *tree.Table
	volume     *volume.Volume
	file       vfs.File
	out        *vfs.Writer
	end        []byte // the fence at which it must stop
	tombstones int64
	pinned     int64
	added      int64 // bytes, before block compression
}

// newOutput prepares to write about bytes on top of the given runs of v, in place of the tables replaced.
func (w *Worker) newOutput(ctx context.Context, v *tree.Version, below []tree.Run, bytes int64, replaced []*tree.Table) *output {
	used := map[uint64]int64{}
	for _, t := range v.Manifest.Tables() {
		used[t.Volume] += t.Bytes
	}
	for _, t := range replaced {
		used[t.Volume] -= t.Bytes
	}
	volumes := w.tree.Volumes
	o := &output{ctx: ctx, tree: w.tree, below: below, fences: v.Manifest.Fences, placer: volumes.Placer(used), merged: replaced != nil}
	o.target = min(max(v.Bytes/tableShare, w.tree.Env.Arena.Limit()/minTableShare)/int64(len(volumes.All)), maxTableBytes)
	o.expect = min(o.target, bytes)
	o.room = headroom*o.expect + v.Manifest.RoomBytes()
	if replaced == nil {
		o.expect = min(o.target, bytes/int64(len(o.fences)+1))
	}
	switch {
	case len(below) == 0:
		o.opts.FilterBits = bottomFilterBits
	case len(below) < deepRuns:
		o.opts.FilterBits, o.opts.MaxFilterBits = filterBits, maxFilterBits
	default:
		o.opts.FilterBits, o.opts.MaxFilterBits = deepFilterBits, maxFilterBits
	}
	o.finishing.SetLimit(maxFinishing)
	return o
}

// smallTableBytes is the size under which neighbours are joined. It lies below every size
// at which a table is cut, or the same tables would be joined and cut for ever.
func (w *Worker) smallTableBytes() int64 {
	return min(w.tree.Env.Arena.Limit()/minTableShare/int64(max(len(w.tree.Volumes.All), smallTableShare)), sstable.MaxPagesBytes)
}

// add writes e's version as the verdict says. Entries come in the order of keys.Compare.
func (o *output) add(e *keys.Entry, v compaction.Verdict, hot bool) error {
	if o.unyielded += len(e.Key) + len(e.Payload); o.unyielded >= yieldBytes {
		runtime.Gosched() // completed reads are waiting for a processor
		if o.unyielded = 0; o.ctx.Err() != nil {
			return o.ctx.Err()
		}
	}
	if v.Newest && o.open != nil && (o.open.Full(o.target) || !keys.Before(e.Key, o.open.end)) {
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
	if o.open.added += size; v.Pinned {
		o.open.pinned += size
	} else if payload.Kind() == keys.Delete {
		o.open.tombstones += size
	}
	return o.open.Add(&keys.Entry{Key: e.Key, Seq: e.Seq, Payload: payload}, hot)
}

func (o *output) beginTable(key []byte, valueBytes int64) error {
	if o.intake != nil && !o.intake.hasRoom() {
		return vfs.ErrNoSpace
	}
	volumes := o.tree.Volumes
	t := &openTable{volume: o.placer.Choose(o.expect, o.room+2*valueBytes)}
	if i := slices.IndexFunc(o.fences, func(fence []byte) bool { return keys.Before(key, fence) }); i >= 0 {
		t.end = o.fences[i]
	}
	num := volumes.NewFileNum()
	t.table = &tree.Table{
		Table: &manifest.Table{Num: num, Volume: t.volume.ID, CleanSeq: o.cleanTo},
		File:  volumes.TableFile(t.volume, num),
	}
	o.tables = append(o.tables, t.table)
	var err error
	if t.file, err = volumes.CreateTable(o.ctx, t.volume, num, o.merged); err != nil {
		return err
	}
	t.out = vfs.NewWriter(o.ctx, t.file, o.expect)
	t.Writer = sstable.NewWriter(o.tree.Env.Blocks, &t.table.Meta, t.table.File, t.out, o.opts)
	o.open = t
	return nil
}

func (o *output) endTable() (err error) {
	t := o.open
	if t.table.Reader, err = t.Finish(); err != nil {
		return err
	}
	o.open = nil
	if o.placer.Placed(t.volume, t.table.Bytes); o.intake != nil {
		o.intake.bytes.Add(t.table.Bytes)
	}
	stored := float64(t.table.SummaryOffset) / float64(t.added)
	t.table.PinnedBytes = int64(float64(t.pinned) * stored)
	probes, tombstoneBytes := t.Probes(), int64(float64(t.tombstones)*stored)
	o.finishing.Go(func() error {
		err := t.out.Finish()
		if err == nil {
			err = t.file.Sync(o.ctx)
		}
		t.table.ShadowBytes = tombstoneBytes + o.shadows(probes)*t.table.Entries
		return errors.Join(err, t.file.Close())
	})
	return nil
}

// finish returns the tables, durable. If err is not nil, or finishing fails, it discards them.
func (o *output) finish(err error) ([]*tree.Table, error) {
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

// newSieve serves the given moments.
func newSieve(moments []tree.Moment, bottom bool) *compaction.Sieve {
	s := &compaction.Sieve{Horizon: moments[len(moments)-1].Horizon, Bottom: bottom}
	for _, m := range moments {
		s.Readers = append(s.Readers, compaction.Reader{Seq: m.Seq, Deletes: m.Deletes})
	}
	return s
}

func sumBytes(tables []*tree.Table) (n int64) {
	for _, t := range tables {
		n += t.Bytes
	}
	return n
}
