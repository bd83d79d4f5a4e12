package ingest

import (
	"context"

	"github.com/sluice/sluice/compaction"
	"github.com/sluice/sluice/db/internal/build"
	"github.com/sluice/sluice/db/internal/pressure"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

// paceBytes is how much an ingest writes between visits to the pacer.
const paceBytes = 64 << 10

// runWriter writes one sorted run, within the limits of package pressure.
type runWriter struct {
	*sorter
	out     *build.Output
	unpaced int64
	counted int64 // what out had written when there was last found to be room; -1 before that
}

func (s *sorter) newOutput(ctx context.Context) *build.Output {
	return build.NewOutput(ctx, s.tree, build.Job{
		Version: s.version, OnTop: true, Bytes: memplan.SortBuffer.Of(s.tree.Env.Arena.Limit()),
		Fences: s.fences, SeqBase: s.tree.Visible(), Overwrites: &s.overwrites,
	})
}

func (s *sorter) newRun() *runWriter {
	return &runWriter{sorter: s, out: s.newOutput(s.ctx), counted: -1}
}

func (r *runWriter) add(e *keys.Entry, verdict compaction.Verdict) error {
	if err := r.checkRoom(); err != nil {
		return err
	}
	r.unpaced += int64(len(e.Key) + len(verdict.Keep))
	if r.unpaced >= paceBytes {
		if err := r.pace(); err != nil {
			return err
		}
	}
	return r.out.Add(e, verdict, false)
}

func (r *runWriter) pace() error {
	bytes := r.unpaced
	r.unpaced = 0
	r.pacedBytes.Add(bytes)
	r.worker.AddIncomingBytes(bytes)
	return r.writes.PaceTables(r.ctx, bytes)
}

// checkRoom asks before the first table, and after each.
func (r *runWriter) checkRoom() error {
	written := r.out.Bytes()
	if written == r.counted {
		return nil
	}
	total := r.tableBytes.Add(written - max(r.counted, 0))
	r.counted = written
	return r.roomFor(total)
}

// roomFor returns nil if the store can keep so many bytes of this ingest's tables, and take more.
func (s *sorter) roomFor(tableBytes int64) error {
	if !s.addsValues {
		return nil
	}
	s.worker.Wake(s.ctx)
	s.worker.Review()
	return s.writes.AwaitRoom(s.ctx, pressure.Write{Kind: pressure.Tables, Bytes: tableBytes})
}

// finish returns the run, durable. If err is not nil, or finishing fails, it discards it.
func (r *runWriter) finish(err error) ([]*tree.Table, error) {
	if err == nil {
		err = r.pace()
	}
	tables, err := r.out.Finish(err)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	if err := r.checkRoom(); err != nil {
		r.tree.Discard(tables...)
		return nil, err
	}
	return tables, nil
}
