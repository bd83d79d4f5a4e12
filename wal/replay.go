package wal

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// replayReadBytes is several requests, which the file system layer sends together.
const replayReadBytes = 4 * vfs.MaxRequestBytes

// Replay reads a log back.
type Replay struct {
	FS      vfs.FS
	Path    func(num uint64) string
	StoreID uint64
	// Apply receives the batches of each frame, in order. They are valid during the call.
	Apply func(first keys.Seq, b *batch.Batch) error
	// OnDamage decides whether to go on past damage, by returning nil. If it is nil, damage ends the replay.
	OnDamage func(*wire.Damage) error
	// Sync makes what is replayed durable: a write that failed or was interrupted may be readable without being so.
	Sync bool

	// Last is the last write already held, and is advanced by each frame.
	Last keys.Seq
	// Torn is set if the log ends in a frame that was begun but is not whole.
	Torn bool

	trail trail
}

// Run replays the writes after Last.
func (r *Replay) Run(ctx context.Context, files []File) error {
	// A file is filled from its start, so its first frame gives its turn. One without
	// goes last: anything new in it lies behind a gap.
	turn := map[uint64]keys.Seq{}
	for _, f := range files {
		turn[f.Num] = keys.MaxSeq
		err := r.read(ctx, f, func(in *input) error {
			sector, err := in.at(ctx, firstFrame, vfs.SectorBytes, 0)
			if h, ok := decodeHeader(sector, salt(r.StoreID, f.Num, firstFrame)); ok {
				turn[f.Num] = h.first
			} else if slices.ContainsFunc(sector, func(b byte) bool { return b != 0 }) {
				r.trail.headless = r.Path(f.Num)
			}
			return err
		})
		if _, damaged := errors.AsType[*wire.Damage](err); err != nil && !damaged {
			return err
		}
	}
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(turn[a.Num], turn[b.Num]) }) {
		err := r.read(ctx, f, func(in *input) error {
			if r.Sync {
				if err := in.file.Sync(ctx); err != nil {
					return err
				}
			}
			return r.scan(ctx, f, in)
		})
		if damage, ok := errors.AsType[*wire.Damage](err); ok {
			err = r.damaged(damage)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Replay) damaged(d *wire.Damage) error {
	if r.OnDamage == nil {
		return d
	}
	return r.OnDamage(d)
}

func (r *Replay) read(ctx context.Context, f File, use func(*input) error) error {
	file, err := r.FS.Open(ctx, r.Path(f.Num))
	if errors.Is(err, fs.ErrNotExist) {
		return &wire.Damage{File: r.Path(f.Num), Detail: "log file is missing"}
	} else if err != nil {
		return err
	}
	in := &input{file: file, size: f.Bytes}
	err = use(in)
	in.release()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = &wire.Damage{File: r.Path(f.Num), Offset: in.start, Detail: "log file is cut short"}
	}
	return cmp.Or(err, file.Close())
}

// scan looks for a frame at every sector, so that it finds those behind damage too.
func (r *Replay) scan(ctx context.Context, f File, in *input) error {
	path := r.Path(f.Num)
	for offset, size := int64(0), int64(0); offset+vfs.SectorBytes <= f.Bytes; offset += size {
		size = vfs.SectorBytes
		sector, err := in.at(ctx, offset, size, replayReadBytes)
		if err != nil {
			return err
		}
		h, ok := decodeHeader(sector, salt(r.StoreID, f.Num, offset))
		if !ok && offset == 0 {
			if err := r.damaged(&wire.Damage{File: path, Detail: "the log file's label is damaged, or is another file's"}); err != nil {
				return err
			}
		}
		if !ok {
			continue
		}
		if err := wire.CheckVersion(path, uint64(h.version), formatVersion); err != nil {
			return err
		}
		if offset == 0 || h.length > uint64(f.Bytes-offset-headerBytes) {
			continue
		}
		end := offset + frameBytes(int64(h.length))
		if h.last <= r.Last {
			r.trail.reach(h.last, path, end)
			continue
		}
		if h.first != r.Last+1 {
			if err := r.damaged(r.trail.gap(r.Last+1, h.first-1, path, offset)); err != nil {
				return err
			}
		}
		frame, err := in.at(ctx, offset, headerBytes+int64(h.length), replayReadBytes)
		if err != nil {
			return err
		}
		body := frame[headerBytes:]
		if r.Torn = xxhash.Sum64(body) != h.bodySum; r.Torn {
			r.trail.reach(h.first-1, path, offset)
			continue
		}
		b, ok := batch.Decode(body)
		if !ok || h.first+keys.Seq(b.Count) != h.last+1 {
			return &wire.Damage{File: path, Offset: offset, Detail: "malformed log frame"}
		}
		if err := r.Apply(h.first, &b); err != nil {
			return err
		}
		r.trail.reach(h.last, path, end)
		r.Last, size = h.last, end-offset
	}
	return nil
}

// input reads a file forwards through one buffer.
type input struct {
	file  vfs.File
	size  int64
	start int64
	buf   *vfs.Buffer
}

// at returns n bytes from offset. If it must read, it reads ahead to readBytes.
func (in *input) at(ctx context.Context, offset, n, readBytes int64) (_ []byte, err error) {
	if in.buf == nil || offset+n > in.start+int64(len(in.buf.Bytes)) {
		in.release()
		in.start = offset
		if in.buf, err = vfs.ReadRange(ctx, in.file, offset, int(max(n, min(readBytes, in.size-offset)))); err != nil {
			return nil, err
		}
	}
	return in.buf.Bytes[offset-in.start:][:n], nil
}

func (in *input) release() {
	if in.buf != nil {
		in.buf.Release()
		in.buf = nil
	}
}
