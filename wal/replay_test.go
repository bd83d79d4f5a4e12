package wal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

type memFiles struct {
	*memfs.FS
	last     uint64
	recorded []File
}

func pathOf(num uint64) string { return fmt.Sprint("/", num) }

func (m *memFiles) FileBytes() int64 { return firstFileBytes }

func (m *memFiles) Create(ctx context.Context, _ int64) (uint64, vfs.File, error) {
	m.last++
	f, err := m.FS.Create(ctx, pathOf(m.last), vfs.SyncEachWrite)
	return m.last, f, err
}

func (m *memFiles) Record(_ context.Context, files []File) error {
	m.recorded = files
	return nil
}

func (m *memFiles) Discard(uint64) {}

func oneWrite() [][]byte {
	var b batch.Batch
	b.Add([]byte("key"), keys.Tombstone, nil)
	return [][]byte{b.Data}
}

func (m *memFiles) replay(ctx context.Context, flushed keys.Seq) (*Replay, error) {
	r := &Replay{FS: m.FS, Path: pathOf, Last: flushed, Apply: func(keys.Seq, *batch.Batch) error { return nil }}
	return r, r.Run(ctx, m.recorded)
}

func TestOnlyTheLastFrameMayBeTorn(t *testing.T) {
	for _, writes := range []keys.Seq{25, 95, 200} { // the unflushed writes of some span two files
		damageEachFrame(t, writes)
	}
}

func damageEachFrame(t *testing.T, writes keys.Seq) {
	const unflushed = 20
	files := &memFiles{FS: memfs.New()}
	w := NewWriter(files, 0)
	type place struct {
		num    uint64
		offset int64
	}
	places := map[keys.Seq]place{}
	for seq := keys.Seq(1); seq <= writes; seq++ {
		size, err := w.Append(t.Context(), seq, seq, oneWrite(), max(seq, unflushed)-unflushed)
		if err != nil {
			t.Fatal(err)
		}
		places[seq] = place{w.current.Num, w.offset - size}
	}
	if err := w.Close(); err != nil || len(files.recorded) > 4 {
		t.Fatalf("%d files were made rather than reused: %v", len(files.recorded), err)
	}
	for seq := writes - unflushed; seq <= writes; seq++ {
		for _, at := range []int64{0, 20, headerBytes + 1} {
			damaged := &memFiles{FS: files.Clone(), recorded: files.recorded}
			if err := damaged.FlipBit(pathOf(places[seq].num), places[seq].offset+at, 0); err != nil {
				t.Fatal(err)
			}
			r, err := damaged.replay(t.Context(), writes-unflushed)
			damage, _ := errors.AsType[*wire.Damage](err)
			switch {
			case seq == writes-unflushed && err == nil && r.Last == writes: // tables hold it
			case seq == writes && err == nil && r.Last == writes-1:
			case seq > writes-unflushed && seq < writes && damage != nil && damage.File == pathOf(places[seq].num) && damage.Offset == places[seq].offset:
			default:
				t.Errorf("byte %d of frame %d, at %v: replayed to %d: %v", at, seq, places[seq], r.Last, err)
			}
		}
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(oneWrite()[0], uint64(1), uint64(1), []byte{})
	f.Fuzz(func(t *testing.T, body []byte, first, last uint64, rest []byte) {
		data := make([]byte, firstFrame+frameBytes(int64(len(body))))
		encodeFrame(data[:firstFrame], 1, 0, nil, salt(0, 1, 0))
		encodeFrame(data[firstFrame:], first, last, [][]byte{body}, salt(0, 1, firstFrame))
		data = append(data, bytes.Repeat(rest, 2)...)
		files := &memFiles{FS: memfs.New(), recorded: []File{{1, int64(len(data))}}}
		if err := vfs.WriteFile(t.Context(), files.FS, pathOf(1), data); err != nil {
			t.Fatal(err)
		}
		if r, err := files.replay(t.Context(), 0); err == nil && r.Last > uint64(len(data)) {
			t.Errorf("%d bytes held %d writes", len(data), r.Last)
		}
	})
}
