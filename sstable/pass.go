package sstable

import (
	"bytes"
	"context"
	"errors"
	"syscall"

	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
)

// pass reads a whole table once, in order.
type pass struct {
	meta        *Meta
	data, pages sequentialReader
	tail        []byte // from the summary on
}

func newPass(ctx context.Context, file File, meta *Meta) *pass {
	return &pass{
		meta:  meta,
		data:  sequentialReader{ctx: ctx, file: file, meta: meta, what: "block", limit: meta.IndexOffset},
		pages: sequentialReader{ctx: ctx, file: file, meta: meta, what: "index or filter page", limit: meta.SummaryOffset},
	}
}

func (p *pass) summary() (summary, error) {
	tail, err := p.pages.at(extent{p.meta.SummaryOffset, p.meta.Bytes})
	if err != nil {
		return nil, err
	}
	p.tail = bytes.Clone(tail)
	_, _, sections, err := decodeTail(p.pages.file.Name(), p.tail, p.meta)
	return sections, err
}

func (p *pass) index(s *section) (indexPage, error) {
	page, err := p.pages.unseal(s.index)
	if err == nil && !indexPage(page).valid(s.data) {
		err = p.pages.damage(s.index.start, "malformed index page")
	}
	return bytes.Clone(page), err
}

// sequentialReader serves ascending extents of one part of a table from full-sized reads.
type sequentialReader struct {
	ctx   context.Context
	file  File
	meta  *Meta
	what  string // it holds, for messages
	limit int64  // where it stops reading ahead

	start int64
	buf   []byte
}

// at returns an extent's bytes, which are valid until the next call.
func (r *sequentialReader) at(e extent) ([]byte, error) {
	end := r.start + int64(len(r.buf))
	if e.start < r.start || e.start > end {
		r.start, r.buf, end = e.start, r.buf[:0], e.start
	}
	if e.end > end {
		r.start, r.buf = e.start, append(r.buf[:0], r.buf[e.start-r.start:]...)
		ahead := min(end&^(vfs.SectorBytes-1)+vfs.MaxRequestBytes, r.limit)
		buf, err := read(r.ctx, r.file, extent{end, max(ahead, e.end)})
		if ahead > e.end && (errors.Is(err, wire.ErrCorrupt) || errors.Is(err, syscall.EIO)) {
			buf, err = read(r.ctx, r.file, extent{end, e.end}) // the trouble may lie past e
		}
		if errors.Is(err, syscall.EIO) {
			return nil, r.damage(e.start, "the device cannot read this "+r.what)
		} else if err != nil {
			return nil, err
		}
		r.buf = append(r.buf, buf.Bytes...)
		buf.Release()
	}
	return r.held(e), nil
}

func (r *sequentialReader) held(e extent) []byte { return r.buf[e.start-r.start : e.end-r.start] }

func (r *sequentialReader) unseal(e extent) ([]byte, error) {
	sealed, err := r.at(e)
	if err != nil {
		return nil, err
	}
	body, ok := wire.Unseal(sealed, r.meta.salt(e.start))
	if !ok {
		return nil, r.damage(e.start, r.what+" checksum mismatch")
	}
	return body, nil
}

func (r *sequentialReader) damage(offset int64, detail string) error {
	return &wire.Damage{File: r.file.Name(), Offset: offset, Detail: detail}
}
