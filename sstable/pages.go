package sstable

import (
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/wire"
)

// A table's index and filter pages are kept in one of three ways:
//
//   - While the store fits in the page cache, the processor is the limit. Then a table holds
//     all its pages beside its summary, where they are found with no lock and no search.
//   - Otherwise each page is an entry of the cache.
//   - If the filters do not fit there, it keeps a part of each: see PlanFilters.

// heldPage returns a page, or nil if the table does not hold its pages or at is not one.
func (r *Reader) heldPage(at extent) []byte {
	held := r.heldPages.Load()
	if held == nil || at.start < r.meta.IndexOffset {
		return nil
	}
	return (*held)[at.start-r.meta.IndexOffset:][:at.size()-wire.ChecksumBytes]
}

// adopt keeps the summary, and the pages if they are given. Damage to a page shows when it is needed.
func (r *Reader) adopt(sections summary, pages []byte) {
	r.source.summaries.add(r, sections)
	if len(pages) == 0 {
		return
	}
	of := func(s *section) []byte { return pages[s.index.start-r.meta.IndexOffset:] }
	if r.file.FitsPageCache() {
		sound := true
		for i := 0; i < len(sections) && sound; i++ {
			_, _, err := r.checkPages(&sections[i], of(&sections[i]))
			if s := &sections[i]; err == nil && s.prefixes.size() > 0 {
				_, err = r.checkPrefixes(s, pages[s.prefixes.start-r.meta.IndexOffset:])
			}
			sound = err == nil
		}
		if sound && r.source.summaries.holdPages(r, pages) {
			return
		}
	}
	if !r.meta.Prefixes.IsZero() {
		r.keepForScans(sections, pages)
		if r.source.roomForPages() < r.source.pagesShare()/2 { // filters of keys would crowd those out
			return
		}
	}
	for i := range sections {
		s := &sections[i]
		if index, f, err := r.checkPages(s, of(s)); err == nil {
			r.keepPage(s.index, index)
			r.keepFilter(s, f)
		}
	}
}

// viewIndex calls view with a section's index page, read from the device if need be.
func (r *Reader) viewIndex(ctx context.Context, s *section, view func(page []byte)) error {
	if r.viewCached(s.index, true, view) {
		return nil
	}
	return r.readChecked(ctx, s.index, func(sealed []byte) error {
		index, err := r.checkIndex(s, sealed)
		if err == nil {
			r.keepPage(s.index, index)
			view(index)
		}
		return err
	})
}

// readPages asks a section's whole filter about a key, and if it may hold the key, calls
// view with the index page. The two pages are neighbours, so that costs one operation.
func (r *Reader) readPages(ctx context.Context, s *section, h KeyHash, view func(index []byte)) (maybe bool, err error) {
	err = r.readChecked(ctx, extent{s.index.start, s.filter.end}, func(sealed []byte) error {
		index, f, err := r.checkPages(s, sealed)
		if err != nil {
			return err
		}
		r.keepFilter(s, f)
		maybe = f.mayHold(h)
		if maybe || r.source.roomForPages() > 0 {
			r.keepPage(s.index, index)
		}
		if maybe {
			view(index)
		}
		return nil
	})
	return maybe, err
}

// checkPages takes the bytes of the table from the section's index page on.
func (r *Reader) checkPages(s *section, sealed []byte) (indexPage, filter, error) {
	index, err := r.checkIndex(s, sealed[:s.index.size()])
	if err != nil {
		return nil, nil, err
	}
	page, ok := wire.Unseal(sealed[s.index.size():][:s.filter.size()], r.meta.salt(s.filter.start))
	if !ok || !filter(page).valid() {
		return nil, nil, r.damage(s.filter, "filter page is damaged")
	}
	return index, page, nil
}

func (r *Reader) checkIndex(s *section, sealed []byte) (indexPage, error) {
	page, ok := wire.Unseal(sealed, r.meta.salt(s.index.start))
	if !ok || !indexPage(page).valid(s.data) {
		return nil, r.damage(s.index, "index page is damaged")
	}
	return page, nil
}

func (r *Reader) keepPage(at extent, page []byte) { r.keepPageAs(cache.Index, at, page) }

func (r *Reader) keepPageAs(class cache.Class, at extent, page []byte) {
	key := pieceKey(at.start)
	r.source.cache.Set(r.owner, key[:], page, class, cache.Main)
}

// pagesFit reports whether the cache has room for all of the table's pages.
func (r *Reader) pagesFit() bool { return r.meta.pagesBytes() < r.source.roomForPages() }

func (m *Meta) pagesBytes() int64 { return m.SummaryOffset - m.IndexOffset }

// pagesShare returns how much of the cache is meant for pages.
func (s *Source) pagesShare() int64 { return memplan.IndexPages.Of(s.cache.Limit()) }

// roomForPages is negative if they have more than their share.
func (s *Source) roomForPages() int64 {
	return s.pagesShare() - s.cache.Bytes(cache.Index) - s.cache.Bytes(cache.Reserved)
}
