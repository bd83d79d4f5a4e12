package sstable

import (
	"slices"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// KeyCoder writes or reads a series of keys, each as its difference from the one before,
// so that a long prefix is stored once:
//
//	| bytes shared with the last key | rest's length | rest |
//
// The zero KeyCoder begins a series. A nil one stores keys whole, as version 1 does.
type KeyCoder struct{ last []byte }

// Append appends key, which must not change until the next call.
func (c *KeyCoder) Append(b, key []byte) []byte {
	if c == nil {
		return wire.AppendBytes(b, key)
	}
	shared := keys.SharedPrefix(c.last, key)
	c.last = key
	return wire.AppendBytes(wire.AppendInts(b, shared), key[shared:])
}

// Read returns the next key, which may share d's memory.
func (c *KeyCoder) Read(d *wire.Decoder) []byte {
	if c == nil {
		return d.Bytes()
	}
	shared, key := d.Uint(), d.Bytes()
	if shared > uint64(len(c.last)) || int(shared)+len(key) > keys.MaxKeyBytes+1 {
		d.Fail()
		return nil
	}
	if shared > 0 {
		key = slices.Clip(slices.Concat(c.last[:shared], key))
	}
	c.last = key
	return key
}

// AppendList appends the number of keys, and then the keys.
func (c *KeyCoder) AppendList(b []byte, list [][]byte) []byte {
	b = wire.AppendInts(b, len(list))
	for _, key := range list {
		b = c.Append(b, key)
	}
	return b
}

// ReadList reads what AppendList wrote.
func (c *KeyCoder) ReadList(d *wire.Decoder) (list [][]byte) {
	for range d.Items() {
		list = append(list, c.Read(d))
	}
	return list
}
