package raftstore

import (
	"context"
)

// Set stores a stable value.
func (s *LogStore) Set(key, value []byte) error {
	return s.db.Put(context.Background(), stableKey(key), encodeValue(value))
}

// Get returns a stable value, or nil if it was never set.
func (s *LogStore) Get(key []byte) ([]byte, error) {
	return getValue(context.Background(), s.db, stableKey(key))
}

// SetUint64 stores a stable number.
func (s *LogStore) SetUint64(key []byte, n uint64) error {
	return s.db.Put(context.Background(), stableKey(key), encodeUint64(n))
}

// GetUint64 returns a stable number, or 0 if it was never set.
func (s *LogStore) GetUint64(key []byte) (uint64, error) {
	return getUint64(context.Background(), s.db, stableKey(key))
}

func stableKey(key []byte) []byte {
	return append([]byte{stablePrefix}, key...)
}
