package sstable

import (
	"bytes"
	"sort"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

func appendEntry(block, lastKey []byte, e *keys.Entry) []byte {
	return append(appendEntryHead(block, lastKey, e), e.Payload...)
}

// appendEntryHead appends all of an entry but its payload's bytes.
func appendEntryHead(block, lastKey []byte, e *keys.Entry) []byte {
	shared := keys.SharedPrefix(lastKey, e.Key)
	block = wire.AppendBytes(wire.AppendInts(block, shared), e.Key[shared:])
	return wire.AppendInts(block, e.Seq, uint64(len(e.Payload)))
}

// storedEntry is an entry as a block holds it.
type storedEntry struct {
	shared  int
	suffix  []byte
	seq     keys.Seq
	payload keys.Payload
}

// read decodes the entry after one whose key had lastKeyLen bytes.
func (s *storedEntry) read(d *wire.Decoder, lastKeyLen int) bool {
	shared := d.Uint()
	s.shared, s.suffix, s.seq, s.payload = int(shared), d.Bytes(), d.Uint(), d.Bytes()
	return !d.Failed && shared <= uint64(lastKeyLen) && s.shared+len(s.suffix) <= keys.MaxKeyBytes && s.payload.Valid()
}

// findEntry returns key's newest version at or before seq. It builds no keys: it
// tracks how much of key the entries match so far.
func findEntry(block, key []byte, seq, seqBase keys.Seq) (e keys.Entry, found, ok bool) {
	var s storedEntry
	matched, keyLen := 0, 0
	for d := (wire.Decoder{Rest: block}); len(d.Rest) > 0; keyLen = s.shared + len(s.suffix) {
		if !s.read(&d, keyLen) {
			return e, false, false
		}
		if s.shared > matched {
			continue // it differs from key where the last entry did
		}
		switch c := bytes.Compare(s.suffix, key[s.shared:]); {
		case c > 0:
			return e, false, true
		case c == 0 && s.seq+seqBase <= seq:
			return keys.Entry{Key: key, Seq: s.seq + seqBase, Payload: s.payload}, true, true
		}
		matched = s.shared + keys.SharedPrefix(s.suffix, key[s.shared:])
	}
	return e, false, true
}

// maxKeyBytesPerBlock bounds what a block's keys come to once their prefixes are restored.
const maxKeyBytesPerBlock = 256 << 10

// entries is a decoded block. Its payloads point into the block.
type entries struct {
	list []keys.Entry
	keys []byte
}

// search returns the first entry at or after key.
func (b *entries) search(key []byte) int {
	return sort.Search(len(b.list), func(i int) bool { return bytes.Compare(b.list[i].Key, key) >= 0 })
}

func (b *entries) decode(block []byte, seqBase keys.Seq) bool {
	b.list, b.keys = b.list[:0], b.keys[:0]
	var s storedEntry
	var key []byte
	for d := (wire.Decoder{Rest: block}); len(d.Rest) > 0; {
		if !s.read(&d, len(key)) || len(b.keys) > maxKeyBytesPerBlock+keys.MaxKeyBytes {
			return false
		}
		if s.shared < len(key) || len(s.suffix) > 0 {
			from := len(b.keys)
			b.keys = append(append(b.keys, key[:s.shared]...), s.suffix...)
			key = b.keys[from:len(b.keys):len(b.keys)]
		}
		b.list = append(b.list, keys.Entry{Key: key, Seq: s.seq + seqBase, Payload: s.payload})
	}
	return len(b.list) > 0
}
