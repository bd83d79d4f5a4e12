package ycsb

import (
	"encoding/binary"
	"encoding/hex"
)

// KeyBytes is the length of every key: a 64-bit number in hexadecimal.
const KeyBytes = 16

type key [KeyBytes]byte

// set makes k the key at a position.
func (k *key) set(position uint64) {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], position)
	hex.Encode(k[:], raw[:])
}

// position returns where a record lies in the key space.
func position(record int64, ordered bool) uint64 {
	if ordered {
		return uint64(record)
	}
	return mix(uint64(record))
}

// mix is the SplitMix64 function: one to one, and every bit of x affects every bit of the result.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
