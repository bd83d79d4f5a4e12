package inspect

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/wal"
)

// replay runs the log's own recovery over files, which are on one volume, and past all damage.
func (s *store) replay(ctx context.Context, files []file, apply func(keys.Seq, *batch.Batch), onDamage func(wire.Damage)) (torn bool, err error) {
	v := files[0].volume
	r := wal.Replay{
		FS: v.FS, Path: func(num uint64) string { return v.Path(num, volume.LogExt) },
		StoreID: s.manifest.StoreID, Last: s.manifest.FlushedSeq,
		Apply:    func(first keys.Seq, b *batch.Batch) error { apply(first, b); return nil },
		OnDamage: func(d *wire.Damage) error { onDamage(*d); return nil },
	}
	var list []wal.File
	for _, f := range files {
		list = append(list, wal.File{Num: f.Num, Bytes: f.bytes})
	}
	err = r.Run(ctx, list)
	if damage, ok := asDamage(err, v.Dir); ok {
		damage.Detail = "log file: " + damage.Detail
		s.report(damage, allKeys, true) // whatever onDamage does: the next read may succeed
		err = nil
	}
	return r.Torn, err
}

// frames yields every sound frame that tables do not hold, in no order. It takes one
// file at a time, since one whose first frame is damaged has lost its turn among the rest.
func (s *store) frames(ctx context.Context, yield func(file, keys.Seq, *batch.Batch)) error {
	for _, f := range s.logs {
		if _, err := s.replay(ctx, []file{f}, func(first keys.Seq, b *batch.Batch) { yield(f, first, b) }, func(wire.Damage) {}); err != nil {
			return err
		}
	}
	return nil
}

// verifyLog reports the log's damage, and yields its sound writes in no order. They are valid during the call.
func (s *store) verifyLog(ctx context.Context, yield func(keys.Entry)) error {
	for _, v := range s.Volumes.All {
		files := slices.DeleteFunc(slices.Clone(s.logs), func(f file) bool { return f.volume != v })
		if len(files) == 0 {
			continue
		}
		torn, err := s.replay(ctx, files, func(keys.Seq, *batch.Batch) {}, func(d wire.Damage) { s.report(d, allKeys, true) })
		if err != nil {
			return err
		}
		s.Log.Warn("store was not closed; if the last log write was torn or damaged, it is dropped", "dir", v.Dir, "partial_write_found", torn)
	}
	var value []byte
	return s.frames(ctx, func(f file, seq keys.Seq, b *batch.Batch) {
		for key, payload := range b.All() {
			var err error
			if payload.Kind().Packed() {
				value, err = s.Env.Codec.Unpack(value[:0], payload)
			}
			if err == nil {
				yield(keys.Entry{Key: key, Seq: seq, Payload: payload})
			} else {
				s.report(wire.Damage{File: f.path(), Detail: "valuesDecode: " + err.Error()}, keys.Span{Start: bytes.Clone(key), End: keys.After(key)}, true)
			}
			seq++
		}
	})
}

// readLog returns the log's writes in the order of keys.Compare, and its deleted ranges oldest first.
// They take about as much memory as they did in the memtables of the store that wrote them.
func (s *store) readLog(ctx context.Context) (writes, deletes []keys.Entry, err error) {
	err = s.verifyLog(ctx, func(e keys.Entry) {
		both := slices.Concat(e.Key, []byte(e.Payload))
		e.Key, e.Payload = both[:len(e.Key):len(e.Key)], both[len(e.Key):]
		if e.Payload.Kind() == keys.DeleteRange {
			deletes = append(deletes, e)
		} else {
			writes = append(writes, e)
		}
	})
	slices.SortFunc(writes, func(a, b keys.Entry) int { return keys.Compare(&a, &b) })
	slices.SortFunc(deletes, func(a, b keys.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return writes, deletes, err
}
