package view

import (
	"context"
	"math/rand/v2"
	"sync"

	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/sstable"
)

// pageCacheFillOdds: one record in this many from the page cache displaces another. A hot one
// soon gets in, and the rest save the copy and the eviction.
const pageCacheFillOdds = 4

type scratch struct {
	turn   tree.ReaderTurn
	table  sstable.Scratch
	record []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (v *View) recycle(s *scratch) {
	s.turn.Spend(v.Tree, 1)
	if s.table.Release(); v.Tree.Env.Arena.WorthPooling(cap(s.record) + s.table.Bytes()) {
		scratches.Put(s)
	}
}

// Found is the result of a point read.
type Found struct {
	Exists   bool
	Value    []byte // the caller's own, if it was asked for
	Deadline int64
}

// Get looks up one key.
func (v *View) Get(ctx context.Context, key []byte, withValue bool) (Found, error) {
	s := scratches.Get().(*scratch)
	defer v.recycle(s)
	e, found := v.inMemory(key, s)
	var err error
	if !found {
		e, found, err = v.inTables(ctx, key, v.state.Runs, s)
	} else if isAdd(&e) {
		e, err = v.sumFromMemory(ctx, key, e, s)
	}
	if err != nil {
		return Found{}, err
	}
	return v.result(&e, found, withValue)
}

func (v *View) result(e *keys.Entry, found, withValue bool) (f Found, err error) {
	if !found || !v.live(e) {
		v.Counters.NotFound.Add(1)
		return f, nil
	}
	v.noteDeadline(e.Payload)
	f.Exists, f.Deadline = true, e.Payload.Deadline()
	if withValue {
		f.Value, err = v.unpack(nil, e.Payload)
	}
	return f, err
}

// inMemory returns the newest version of key that v can see, if no table need be asked.
func (v *View) inMemory(key []byte, s *scratch) (keys.Entry, bool) {
	v.Counters.Gets.Add(1)
	if v.Txn != nil {
		if e, ok := v.Txn.get(key); ok {
			return e, true
		}
	}
	for _, mem := range v.state.Mems {
		if e, ok := mem.Get(key, v.Seq); ok {
			v.Counters.MemtableHits.Add(1)
			return e, true
		}
	}
	if e, ok := v.Tree.Records.Get(key, &s.record); ok && e.Seq <= v.Seq && !v.quickerInTable(&e) {
		v.Counters.RecordHits.Add(1)
		return e, true
	}
	v.Counters.RecordMisses.Add(1)
	return keys.Entry{}, false
}

// quickerInTable reports whether a cached record is better read from its block, which spare memory holds unpacked.
func (v *View) quickerInTable(e *keys.Entry) bool {
	if !codec.Large(e.Payload) || !v.Tree.Env.Decoded.Roomy() {
		return false
	}
	c, err := v.locate(noIO, e.Key, v.state.Runs)
	return err == nil && c.table != nil && c.table.Cached(c.block)
}

// candidate is a block that may hold a key.
type candidate struct {
	table *tree.Table
	block sstable.Block
	older []tree.Run // where to look if it does not
}

// locate returns the newest candidate in runs. Its table is nil if there is none.
func (v *View) locate(ctx context.Context, key []byte, runs []tree.Run) (candidate, error) {
	hash := sstable.Hash(key)
	for i := range runs {
		table := runs[i].Holding(key)
		if table == nil || table.Oldest() > v.Seq || v.Deletes.Covering(&keys.Entry{Key: key, Seq: table.Newest()}) != nil {
			continue
		}
		if block, maybe, err := table.Locate(ctx, key, hash); err != nil {
			return candidate{}, err
		} else if maybe {
			return candidate{table, block, runs[i+1:]}, nil
		}
	}
	return candidate{}, nil
}

func (v *View) inTables(ctx context.Context, key []byte, runs []tree.Run, s *scratch) (keys.Entry, bool, error) {
	c, err := v.locate(ctx, key, runs)
	if err != nil {
		return keys.Entry{}, false, err
	}
	return v.inCandidate(ctx, key, c, s)
}

func (v *View) inCandidate(ctx context.Context, key []byte, c candidate, s *scratch) (keys.Entry, bool, error) {
	if c.table == nil {
		return keys.Entry{}, false, nil
	}
	e, found, err := c.table.Find(ctx, c.block, key, v.Seq, &s.table)
	if err != nil {
		return e, false, err
	}
	if !found {
		return v.inTables(ctx, key, c.older, s)
	}
	worthCaching := v.worthCaching(&e, &s.table)
	if isAdd(&e) {
		e.Key = key
		if e, err = v.sumFromTables(ctx, e, c, s); err != nil {
			return e, false, err
		}
		worthCaching = len(e.Payload) <= v.Tree.Env.Cache.MaxEntryBytes()
	}
	if v.live(&e) && worthCaching {
		v.Tree.Records.Fill(&keys.Entry{Key: key, Seq: e.Seq, Payload: v.Tree.Env.Codec.ForMemory(e.Payload, &s.record)}, v.Seq)
	}
	return e, true, nil
}

// worthCaching reports whether to offer the record cache what a table has just given.
func (v *View) worthCaching(e *keys.Entry, found *sstable.Scratch) bool {
	env := v.Tree.Env
	switch {
	case len(e.Payload) > env.Cache.MaxEntryBytes():
		return false
	case found.Unpacked(): // packing it again would take longer than finding it again
		return !env.Codec.Packs(len(e.Payload))
	case found.From() == sstable.PageCache && !env.Cache.HasRoom():
		return rand.Uint32()%pageCacheFillOdds == 0
	}
	return true
}
