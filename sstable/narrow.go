package sstable

import (
	"cmp"
	"math"
	"slices"

	"github.com/sluice/sluice/internal/wire"
)

// A key sets one bit in each word of a filter's line, so the first few words of every line
// are a filter too: a narrow one, which passes more absent keys. A quarter of every filter
// spares about 85% of the reads for absent keys, where a quarter of the filters would spare 25%.

// narrowFilter is the first words of each of a filter's lines. It exists only in memory.
type narrowFilter struct {
	data  []byte
	lines int
}

func (f narrowFilter) words() int { return len(f.data) / (f.lines * wordBytes) }

func (f narrowFilter) mayHold(h KeyHash) bool {
	size := f.words() * wordBytes
	return lineHolds(f.data[lineOf(h, f.lines)*size:][:size], h)
}

// narrowed returns the data of f with fewer words, in new memory.
func (f narrowFilter) narrowed(words int) []byte {
	data := make([]byte, 0, f.lines*words*wordBytes)
	for line := range slices.Chunk(f.data, f.words()*wordBytes) {
		data = append(data, line[:words*wordBytes]...)
	}
	return data
}

// answer is what the memory says of a key.
type answer int

const (
	notCached    answer = iota
	absent              // the filter, or a part of it, rules the key out
	passesNarrow        // the whole filter might still rule it out
	passesWhole
)

// askCachedFilter does no I/O. If used is set, the filter is kept for longer.
func (r *Reader) askCachedFilter(s *section, h KeyHash, used bool) answer {
	if page := r.heldPage(s.filter); page != nil {
		return answerOf(filter(page).mayHold(h), passesWhole)
	}
	result := notCached
	// A filter may have been cached whole while there was room. Narrowing it saves reading it again after an eviction.
	planned := max(r.plannedWords(), 1)
	crowded := planned < wordsPerLine && r.source.roomForPages() < 0 && !r.file.FitsPageCache()
	var narrower []byte
	r.viewCached(s.filter, used, func(page []byte) {
		f := narrowFilter{page, (s.filter.size() - wire.ChecksumBytes) / lineBytes}
		if f.words() == wordsPerLine {
			result = answerOf(f.mayHold(h), passesWhole)
		} else {
			result = answerOf(f.mayHold(h), passesNarrow)
		}
		if crowded && f.words() > planned {
			narrower = f.narrowed(planned)
		}
	})
	if narrower != nil {
		r.keepPage(s.filter, narrower)
	}
	return result
}

func answerOf(passes bool, how answer) answer {
	if passes {
		return how
	}
	return absent
}

// keepFilter caches as much of a filter as the plan allows.
func (r *Reader) keepFilter(s *section, whole filter) {
	switch words := r.wordsToKeep(); words {
	case 0:
	case wordsPerLine:
		r.keepPage(s.filter, whole)
	default:
		r.keepPage(s.filter, narrowFilter{whole, len(whole) / lineBytes}.narrowed(words))
	}
}

func (r *Reader) plannedWords() int { return wordsPerLine - int(r.droppedWords.Load()) }

// wordsToKeep follows the plan only once pages fill half of their share, since readers may want few
// of them. Nor does it while the page cache has everything, where a filter is cheaper to read than a block.
func (r *Reader) wordsToKeep() int {
	planned := r.plannedWords()
	if planned == wordsPerLine || r.source.roomForPages() > r.source.pagesShare()/2 || r.file.FitsPageCache() {
		return wordsPerLine
	}
	return planned
}

// PlanFilters decides how much of each run's filters to cache. The runs are all of the
// store's, newest first. The stores of a pool share the memory in proportion to their pages.
func (s *Source) PlanFilters(runs [][]*Reader) {
	sizes := make([]runPages, len(runs))
	var own int64
	for i, run := range runs {
		for _, r := range run {
			sizes[i].add(r.meta)
			own += r.meta.pagesBytes()
		}
	}
	all := s.summaries.pagesBytes.Add(own - s.pagesBytes.Swap(own))
	for i, words := range chooseWords(sizes, float64(s.pagesShare())*float64(own)/float64(max(all, 1))) {
		for _, r := range runs[i] {
			r.droppedWords.Store(int32(wordsPerLine - words))
		}
	}
}

// runPages is the size of a run's pages.
type runPages struct{ entries, indexBytes, filterBytes float64 }

// add guesses how a table's pages divide, which only its summary says.
func (p *runPages) add(m *Meta) {
	const dataPerIndexByte = 256
	index := min(m.IndexOffset/dataPerIndexByte, m.pagesBytes()*2/3)
	p.entries += float64(m.Entries)
	p.indexBytes += float64(index)
	p.filterBytes += float64(m.pagesBytes() - index)
}

// chooseWords spends memory where a byte saves the most operations, and returns the words for each run.
// Every Get asks every upper run, so the filters of small runs come first, as in Monkey (SIGMOD 2017).
func chooseWords(runs []runPages, memory float64) []int {
	const indexes = -1
	type purchase struct {
		run          int     // one more word of its filters; or else all the indexes
		bytes, saved float64 // the operations saved for each Get
	}
	offers := []purchase{{run: indexes, bytes: 1, saved: 1}}
	for i, run := range runs {
		offers[0].bytes += run.indexBytes
		wasted := 1.0 // reads of this run that find nothing
		if i == len(runs)-1 {
			wasted = 0.5 // many of the keys that get this far are there
		}
		bitsSet := 1 - math.Exp(-run.entries/run.filterBytes)
		for range wordsPerLine {
			offers = append(offers, purchase{i, run.filterBytes / wordsPerLine, wasted * (1 - bitsSet)})
			wasted *= bitsSet
		}
	}
	slices.SortStableFunc(offers, func(a, b purchase) int { return cmp.Compare(b.saved/b.bytes, a.saved/a.bytes) })
	words := make([]int, len(runs))
	for _, offer := range offers {
		switch {
		case offer.run == indexes: // a part of them saves in proportion
			memory -= offer.bytes
		case offer.bytes <= memory:
			memory -= offer.bytes
			words[offer.run]++
		}
	}
	return words
}
