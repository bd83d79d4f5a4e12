package raftstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluice/sluice/db"
)

func encodeValue(value []byte) []byte {
	return append([]byte{valueVersion}, value...)
}

// decodeValue returns a part of stored.
func decodeValue(key, stored []byte) ([]byte, error) {
	if err := checkValue(fmt.Sprintf("raft value %q", key), stored); err != nil {
		return nil, err
	}
	return stored[1:], nil
}

// getValue returns nil only for a missing key.
func getValue(ctx context.Context, d *db.DB, key []byte) ([]byte, error) {
	stored, err := d.Get(ctx, key)
	if errors.Is(err, db.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decodeValue(key, stored)
}

func encodeUint64(n uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{valueVersion}, n)
}

// getUint64 returns 0 for a missing key.
func getUint64(ctx context.Context, d *db.DB, key []byte) (uint64, error) {
	value, err := getValue(ctx, d, key)
	if value == nil {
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
