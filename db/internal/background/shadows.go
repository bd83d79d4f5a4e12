package background

import (
	"github.com/sluice/sluice/sstable"
)

// shadows estimates how many bytes of older versions each key like these hides.
func (o *output) shadows(probes [][]byte) int64 {
	var bytes, known int64
	for _, key := range probes {
		hidden, sure, hash := int64(0), true, sstable.Hash(key)
		for i := 0; i < len(o.below) && sure && hidden == 0; i++ {
			if t := o.below[i].Holding(key); t != nil {
				var maybe bool
				if maybe, sure = t.MayHold(o.ctx, key, hash); maybe {
					hidden = max(t.SummaryOffset/t.Entries, t.EntryBytes(key), 1)
				}
			}
		}
		if sure {
			bytes, known = bytes+hidden, known+1
		}
	}
	if known == 0 { // the filters are paged out: assume the worst
		return o.below[0].Bytes / o.below[0].Entries
	}
	return bytes / known
}
