package sstable

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// Reader reads one table. It is safe for concurrent use.
type Reader struct {
	source *Source
	meta   *Meta
	file   PagedFile
	owner  cache.Owner

	// ExtraReads counts the device operations of readers that a merge would have saved.
	ExtraReads atomic.Int64

	summary        atomic.Pointer[summary]
	heldPages      atomic.Pointer[[]byte] // all the pages, checked, if the Summaries hold them too
	droppedWords   atomic.Int32           // of each line of a cached filter: see PlanFilters
	place          *list.Element          // among the Summaries, under their lock
	used           atomic.Bool            // since they last looked
	evicted        atomic.Bool            // by them, ever
	prefixesLoaded atomic.Bool            // a miss has read every prefix filter
	loading        chan struct{}
	cachedBlocks   atomic.Bool // a block may be in the cache as stored
	flatBlocks     atomic.Bool // or decoded

	mu      sync.Mutex
	reading map[int64]chan struct{} // point reads at the device, by offset
}

// NewReader returns a reader, without any I/O. It keeps meta.
func NewReader(source *Source, meta *Meta, file File) *Reader {
	return &Reader{source: source, meta: meta, file: asPaged(file), owner: source.cache.NewOwner(), loading: make(chan struct{}, 1)}
}

// Close frees the memory that holds parts of the table.
func (r *Reader) Close() {
	if sections := r.summary.Load(); sections != nil {
		r.forgetSections(*sections)
	} else if r.evicted.Swap(false) { // nothing says where its pages are
		r.source.cache.Drop(r.owner)
	}
	r.source.summaries.remove(r)
}

// forgetSections takes their pages and blocks out of the cache.
func (r *Reader) forgetSections(sections summary) {
	var blocks []Block
	for i := range sections {
		sec := &sections[i]
		if blocks = blocks[:0]; r.cachedBlocks.Load() {
			r.viewCached(sec.index, false, func(page []byte) {
				for b := range indexPage(page).count() {
					blocks = append(blocks, indexPage(page).block(sec, position{i, b}))
				}
			})
		}
		for _, b := range blocks {
			r.forget(b.extent)
		}
		for _, page := range sec.pages() {
			r.forget(page)
		}
	}
}

// OffsetOf returns how many bytes of the table lie before key's block.
func (r *Reader) OffsetOf(ctx context.Context, key []byte) (int64, error) {
	sections, err := r.sections(ctx)
	if err != nil {
		return 0, err
	}
	b, err := r.blockFor(ctx, sections, sections.search(key), key)
	return b.start, err
}

func (r *Reader) blockFor(ctx context.Context, sections summary, i int, key []byte) (b Block, err error) {
	err = r.viewIndex(ctx, &sections[i], func(page []byte) {
		b = indexPage(page).blockFor(sections, i, key)
	})
	return b, err
}

// unseal checks a data block as read from the device.
func (r *Reader) unseal(b Block, sealed []byte) ([]byte, error) {
	stored, ok := wire.Unseal(sealed, r.meta.salt(b.start))
	if !ok {
		return nil, r.damage(b.extent, "block checksum mismatch")
	}
	return stored, nil
}

// expand returns the entries of a stored block. They are in *buf if it is compressed.
func (r *Reader) expand(b Block, stored []byte, buf *[]byte) (_ []byte, err error) {
	body := stored[:len(stored)-1]
	if kindOf(stored) == keys.Raw {
		return body, nil
	}
	if *buf, err = r.source.codec.Decompress((*buf)[:0], body, kindOf(stored)); err != nil {
		return nil, r.damage(b.extent, err.Error())
	}
	return *buf, nil
}

func kindOf(stored []byte) keys.Kind { return keys.Kind(stored[len(stored)-1]) }

func (r *Reader) damage(at extent, detail string) error {
	return &wire.Damage{File: r.file.Name(), Offset: at.start, Detail: detail}
}
