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
	data, pages tape
	tail        []byte // from the summary on
}

func newPass(ctx context.Context, file File, meta *Meta) *pass {
	return &pass{
		meta:  meta,
		data:  tape{ctx: ctx, file: file, meta: meta, what: "block", limit: meta.IndexOffset},
		pages: tape{ctx: ctx, file: file, meta: meta, what: "index or filter page", limit: meta.SummaryOffset},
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

// tape serves ascending extents of one part of a table from full-sized reads.
type tape struct {
	ctx   context.Context
	file  File
	meta  *Meta
	what  string // it holds, for messages
	limit int64  // where it stops reading ahead

	start int64
	buf   []byte
}

// at returns an extent's bytes, which are valid until the next call.
func (t *tape) at(e extent) ([]byte, error) {
	end := t.start + int64(len(t.buf))
	if e.start < t.start || e.start > end {
		t.start, t.buf, end = e.start, t.buf[:0], e.start
	}
	if e.end > end {
		t.start, t.buf = e.start, append(t.buf[:0], t.buf[e.start-t.start:]...)
		ahead := min(end&^(vfs.SectorBytes-1)+vfs.MaxRequestBytes, t.limit)
		buf, err := read(t.ctx, t.file, extent{end, max(ahead, e.end)})
		if ahead > e.end && (errors.Is(err, wire.ErrCorrupt) || errors.Is(err, syscall.EIO)) {
			buf, err = read(t.ctx, t.file, extent{end, e.end}) // the trouble may lie past e
		}
		if errors.Is(err, syscall.EIO) {
			return nil, t.damage(e.start, "the device cannot read this "+t.what)
		} else if err != nil {
			return nil, err
		}
		t.buf = append(t.buf, buf.Bytes...)
		buf.Release()
	}
	return t.held(e), nil
}

func (t *tape) held(e extent) []byte { return t.buf[e.start-t.start : e.end-t.start] }

func (t *tape) unseal(e extent) ([]byte, error) {
	sealed, err := t.at(e)
	if err != nil {
		return nil, err
	}
	body, ok := wire.Unseal(sealed, t.meta.salt(e.start))
	if !ok {
		return nil, t.damage(e.start, t.what+" checksum mismatch")
	}
	return body, nil
}

func (t *tape) damage(offset int64, detail string) error {
	return &wire.Damage{File: t.file.Name(), Offset: offset, Detail: detail}
}
