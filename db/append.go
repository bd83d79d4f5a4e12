package db

import (
	"cmp"

	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
)

// Append adds value under a new key: prefix, and then a number of 8 big-endian bytes that is chosen
// when the batch commits. It reads nothing, and each Apply of the batch makes new keys.
//
// The numbers rise in commit order across the store, with gaps, and none is used twice, even after a
// crash. No key appears behind one that a reader has seen. So a follower that scans on from
// its last key misses nothing; Watch tells it when to. The first append after
// Open, and then one in a million, waits for a save of the manifest.
func (b *Batch) Append(prefix, value []byte) {
	var blank [batch.NumberBytes]byte
	var short [64]byte // spares most keys an allocation
	b.add(append(append(short[:0], prefix...), blank[:]...), keys.Raw, 0, value, checkAppend(prefix, value))
	if b.err == nil {
		b.appends = append(b.appends, b.Len()-1)
	}
}

func checkAppend(prefix, value []byte) error {
	return cmp.Or(checkSize("Append's prefix", len(prefix), MaxKeyBytes-batch.NumberBytes), checkRecord(nil, value))
}

// withBlanks returns a copy of writes, in s's memory, and the places in it for the numbers of
// the appends. The user's batch is left alone: it may be applied again, even at the same time.
func (s *workspace) withBlanks(writes *batch.Batch, appends []int) (*batch.Batch, batch.Blanks) {
	data := append(s.numbered.Data[:0], writes.Data...)
	s.numbered = *writes
	s.numbered.Data = data
	return &s.numbered, s.numbered.Blanks(appends)
}
