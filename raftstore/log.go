package raftstore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
)

const (
	entryPrefix  = 'l'
	stablePrefix = 's'

	// entryHeaderBytes covers the version, term, type, time and length of the extensions.
	entryHeaderBytes = 1 + 8 + 1 + timeBytes + 4
)

// LogStore is a raft.LogStore and a raft.StableStore. Every change is atomic,
// and durable on return. It is safe for concurrent use.
type LogStore struct {
	db *db.DB
}

var (
	_ raft.LogStore    = (*LogStore)(nil)
	_ raft.StableStore = (*LogStore)(nil)
)

// NewLogStore returns a log store on d, which must hold nothing else.
// The caller closes d once raft has shut down.
func NewLogStore(d *db.DB) *LogStore {
	return &LogStore{d}
}

// checkFormat finds a newer format before raft does, whose errors hide their cause from errors.Is.
func (s *LogStore) checkFormat(ctx context.Context) error {
	var refused error
	err := s.db.Scan(ctx, db.Prefix([]byte{stablePrefix}), func(key, value []byte) bool {
		_, refused = decodeValue(key, value)
		return refused == nil
	})
	if err := errors.Join(err, refused); err != nil {
		return err
	}
	last, err := s.LastIndex()
	if err != nil || last == 0 {
		return err
	}
	return s.GetLog(last, new(raft.Log))
}

// FirstIndex returns the lowest index in the log, or 0 if it is empty.
func (s *LogStore) FirstIndex() (uint64, error) { return s.endIndex(false) }

// LastIndex returns the highest index in the log, or 0 if it is empty.
func (s *LogStore) LastIndex() (uint64, error) { return s.endIndex(true) }

func (s *LogStore) endIndex(last bool) (uint64, error) {
	entries := db.Prefix([]byte{entryPrefix})
	entries.Reverse, entries.Limit, entries.KeysOnly = last, 1, true
	var index uint64
	var malformed error
	err := s.db.Scan(context.Background(), entries, func(key, _ []byte) bool {
		index, malformed = decodeUint64(key[1:], "log index")
		return false
	})
	return index, errors.Join(err, malformed)
}

// countAfter returns how many entries have an index above the given one.
func (s *LogStore) countAfter(ctx context.Context, index uint64) (count uint64, err error) {
	entries := db.Prefix([]byte{entryPrefix})
	entries.Start, entries.KeysOnly = append(entryKey(index), 0), true
	err = s.db.Scan(ctx, entries, func(_, _ []byte) bool {
		count++
		return true
	})
	return count, err
}

// GetLog reads the entry at index, or returns raft.ErrLogNotFound.
func (s *LogStore) GetLog(index uint64, entry *raft.Log) error {
	value, err := s.db.Get(context.Background(), entryKey(index))
	if errors.Is(err, db.ErrNotFound) {
		return raft.ErrLogNotFound
	}
	if err != nil {
		return err
	}
	*entry, err = decodeEntry(index, value)
	return err
}

// StoreLog stores one entry.
func (s *LogStore) StoreLog(entry *raft.Log) error {
	return s.StoreLogs([]*raft.Log{entry})
}

// StoreLogs stores entries in one commit.
func (s *LogStore) StoreLogs(entries []*raft.Log) error {
	var batch db.Batch
	var value []byte
	for _, entry := range entries {
		value = appendEntry(value[:0], entry)
		batch.Put(entryKey(entry.Index), value)
	}
	return s.db.Apply(context.Background(), &batch)
}

// DeleteRange deletes the entries from first to last inclusive. It is one small
// commit, however many there are.
func (s *LogStore) DeleteRange(first, last uint64) error {
	// The bound is the key just after last's, since last+1 could overflow.
	return s.db.DeleteRange(context.Background(), entryKey(first), append(entryKey(last), 0))
}

func entryKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{entryPrefix}, index)
}

func appendEntry(b []byte, entry *raft.Log) []byte {
	b = binary.BigEndian.AppendUint64(append(b, valueVersion), entry.Term)
	b = append(b, byte(entry.Type))
	b = appendTime(b, entry.AppendedAt)
	b = binary.BigEndian.AppendUint32(b, uint32(len(entry.Extensions)))
	b = append(b, entry.Extensions...)
	return append(b, entry.Data...)
}

// decodeEntry returns an entry that points into b.
func decodeEntry(index uint64, b []byte) (raft.Log, error) {
	if len(b) > 0 && b[0] != valueVersion {
		return raft.Log{}, checkValue(fmt.Sprintf("raft entry %d", index), b)
	}
	if len(b) < entryHeaderBytes {
		return raft.Log{}, fmt.Errorf("raft entry %d is shorter than its header: %w", index, db.ErrCorrupt)
	}
	body, split := b[entryHeaderBytes:], binary.BigEndian.Uint32(b[10+timeBytes:])
	if int64(split) > int64(len(body)) {
		return raft.Log{}, fmt.Errorf("raft entry %d is shorter than its extensions: %w", index, db.ErrCorrupt)
	}
	return raft.Log{
		Index:      index,
		Term:       binary.BigEndian.Uint64(b[1:]),
		Type:       raft.LogType(b[9]),
		AppendedAt: decodeTime(b[10:]),
		Extensions: nilIfEmpty(body[:split:split]),
		Data:       nilIfEmpty(body[split:]),
	}, nil
}

func nilIfEmpty(b []byte) []byte {
	if len(b) == 0 {
		return nil
	}
	return b
}
