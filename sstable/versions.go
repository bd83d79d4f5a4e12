package sstable

import (
	"bytes"

	"github.com/sluice/sluice/internal/keys"
)

// Versions yields the entry that Find has just found in b, and then its key's older versions. It reads nothing.
func (r *Reader) Versions(b Block, found *keys.Entry, s *Scratch, yield func(*keys.Entry) bool) error {
	more := func(e *keys.Entry) bool { return bytes.Equal(e.Key, found.Key) && (e.Seq > found.Seq || yield(e)) }
	if s.Unpacked() {
		flat := flatBlock(s.flat.Bytes)
		var e keys.Entry
		for i := flat.search(found.Key); i < flat.count(); i++ {
			if flat.read(i, &e); !more(&e) {
				break
			}
		}
		return nil
	}
	if !s.entries.decode(s.block, r.meta.SeqBase) {
		return r.damage(b.extent, "malformed block")
	}
	for i := s.entries.search(found.Key); i < len(s.entries.list) && more(&s.entries.list[i]); i++ {
	}
	return nil
}
