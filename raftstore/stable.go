package raftstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluice/sluice/db"
)

// Set stores a stable value.
func (s *LogStore) Set(key, value []byte) error {
	return s.db.Put(context.Background(), stableKey(key), value)
}

// Get returns a stable value, or nil if it was never set.
func (s *LogStore) Get(key []byte) ([]byte, error) {
	value, err := s.db.Get(context.Background(), stableKey(key))
	if errors.Is(err, db.ErrNotFound) {
		return nil, nil
	}
	return value, err
}

// SetUint64 stores a stable number.
func (s *LogStore) SetUint64(key []byte, n uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, n))
}

// GetUint64 returns a stable number, or 0 if it was never set.
func (s *LogStore) GetUint64(key []byte) (uint64, error) {
	return getUint64(context.Background(), s.db, stableKey(key))
}

func stableKey(key []byte) []byte {
	return append([]byte{stablePrefix}, key...)
}

// getUint64 returns 0 for a missing key.
func getUint64(ctx context.Context, d *db.DB, key []byte) (uint64, error) {
	value, err := d.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return decodeUint64(value, string(key))
}

func decodeUint64(b []byte, name string) (uint64, error) {
	if len(b) != 8 {
		return 0, fmt.Errorf("%q has %d bytes where a number has 8: %w", name, len(b), db.ErrCorrupt)
	}
	return binary.BigEndian.Uint64(b), nil
}
