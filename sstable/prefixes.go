package sstable

import (
	"context"

	"github.com/sluice/sluice/cache"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
	"github.com/sluice/sluice/internal/prefix"
	"github.com/sluice/sluice/internal/wire"
)

// A section's prefixes have a filter of their own. Sharing the keys' would double what
// a Get and a prefix scan each need in memory, and most stores are asked mainly one of the two.
const (
	// A prefix has minPrefixBits, or up to maxPrefixBits where that is under 2% of the data.
	// The least keeps the false positives of 64 runs near a tenth of an operation.
	minPrefixBits, maxPrefixBits = 14, 20
	prefixDataShare              = 50
)

// appendPrefixHashes appends the hashes of those prefixes of key that are longer than shared.
func appendPrefixHashes(hashes []KeyHash, rule prefix.Rule, key []byte, shared int) []KeyHash {
	var buf [prefix.MaxPerKey]int
	for _, n := range rule.AppendEnds(buf[:0], key) {
		if n > shared {
			hashes = append(hashes, Hash(key[:n]))
		}
	}
	return hashes
}

func appendPrefixFilter(b []byte, hashes []KeyHash, dataBytes int) []byte {
	cheapBits := 8 * dataBytes / prefixDataShare / max(len(hashes), 1)
	return appendFilter(b, hashes, min(max(cheapBits, minPrefixBits), maxPrefixBits))
}

// MayOverlap reports whether the table may hold a key in span, all of whose keys begin with common. It
// goes by the rule that the table was written under. A filter that cannot be read rules nothing out.
func (r *Reader) MayOverlap(ctx context.Context, span keys.Span, common []byte) bool {
	filtered := r.meta.Prefixes.Longest(common)
	if filtered == nil {
		return true
	}
	sections, err := r.sections(ctx)
	if err != nil {
		return true
	}
	h := Hash(filtered)
	for i := sections.search(span.Start); i < len(sections); i++ {
		if sections[i].prefixes.size() == 0 || r.mayHoldPrefix(ctx, sections, &sections[i], h) {
			return true
		}
		if len(span.End) > 0 && sections[i].last.compare(span.End) >= 0 {
			break
		}
	}
	return false
}

func (r *Reader) mayHoldPrefix(ctx context.Context, sections summary, s *section, h KeyHash) (maybe bool) {
	ask := func(page []byte) { maybe = filter(page).mayHold(h) }
	if r.viewCached(s.prefixes, true, ask) {
		return maybe
	}
	// The first miss brings back the pages of every section, in place of many small reads.
	wanted := summary{*s}
	if !r.prefixesLoaded.Swap(true) {
		wanted = sections
	}
	from := wanted[0].prefixes.start
	err := r.readChecked(ctx, extent{from, wanted[len(wanted)-1].index.end}, func(pages []byte) error {
		r.keepForScans(wanted, pages)
		page, err := r.checkPrefixes(s, pages[s.prefixes.start-from:])
		if err == nil {
			ask(page)
		}
		return err
	})
	return maybe || err != nil
}

// keepForScans caches the pages that prefix scans need, given the table's bytes from the first of them on.
func (r *Reader) keepForScans(sections summary, pages []byte) {
	from := sections[0].prefixes.start
	for i := range sections {
		s := &sections[i]
		if page, err := r.checkPrefixes(s, pages[s.prefixes.start-from:]); err == nil {
			r.keepPageAs(r.source.classForScans(), s.prefixes, page)
		}
		if page, err := r.checkIndex(s, pages[s.index.start-from:][:s.index.size()]); err == nil {
			r.keepPageAs(r.source.classForScans(), s.index, page)
		}
	}
}

// classForScans reserves memory while it can, since every prefix scan asks a filter of every run.
func (s *Source) classForScans() cache.Class {
	if s.cache.Bytes(cache.Reserved)+int64(s.cache.MaxEntryBytes()) <= memplan.ReservedPages.Of(s.cache.Limit()) {
		return cache.Reserved
	}
	return cache.Index
}

// checkPrefixes takes the bytes of the table from the section's prefix filter on.
func (r *Reader) checkPrefixes(s *section, sealed []byte) (filter, error) {
	page, ok := wire.Unseal(sealed[:s.prefixes.size()], r.meta.salt(s.prefixes.start))
	if !ok || !filter(page).valid() {
		return nil, r.damage(s.prefixes, "prefix filter page is damaged")
	}
	return page, nil
}
