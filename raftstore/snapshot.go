package raftstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hashicorp/raft"
	"github.com/klauspost/compress/zstd"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

const (
	// recordHeaderBytes covers the two lengths and the deadline.
	recordHeaderBytes = 4 + 4 + timeBytes

	// windowBytes bounds the memory of the compressor, and what a damaged stream can ask for.
	windowBytes = 1 << 20
)

// endOfRecords takes the place of a header. Without it, a snapshot cut off after its
// stamp would read as an empty state.
var endOfRecords = [recordHeaderBytes]byte(bytes.Repeat([]byte{0xff}, recordHeaderBytes))

// background is the context of snapshot I/O, which yields to the node's reads and appends.
var background = ratelimit.WithClass(context.Background(), ratelimit.Compaction)

// Snapshot captures state for a raft.FSM's Snapshot method. It does no I/O, and
// writes to state may go on while raft persists the result.
func Snapshot(state *db.DB) (raft.FSMSnapshot, error) {
	view, err := state.Snapshot()
	if err != nil {
		return nil, err
	}
	return stateSnapshot{view}, nil
}

type stateSnapshot struct {
	view *db.Snapshot
}

func (s stateSnapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.writeTo(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (s stateSnapshot) Release() {
	_ = s.view.Close() // raft takes no error here, and a view has nothing to lose
}

func (s stateSnapshot) writeTo(w io.Writer) error {
	if _, err := w.Write(stateFormat.stamp()); err != nil {
		return err
	}
	out, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes))
	if err != nil {
		return err
	}
	it, err := s.view.NewIterator(background, db.Range{})
	if err != nil {
		return err
	}
	var record []byte
	for err == nil && it.Next() {
		key, value := it.Key(), it.Value()
		record = binary.BigEndian.AppendUint32(record[:0], uint32(len(key)))
		record = binary.BigEndian.AppendUint32(record, uint32(len(value)))
		record = appendTime(record, it.Deadline())
		record = append(append(record, key...), value...)
		_, err = out.Write(record)
	}
	if err := errors.Join(err, it.Err(), it.Close()); err != nil {
		return err
	}
	if _, err := out.Write(endOfRecords[:]); err != nil {
		return err
	}
	return out.Close()
}

// Restore replaces everything in state with a persisted Snapshot, for a raft.FSM's
// Restore method. It is atomic and durable: readers see the old state or the new,
// and a snapshot that is damaged or cut short changes nothing. Nor does one that a
// later version wrote, which gives db.ErrNewerFormat.
func Restore(ctx context.Context, state *db.DB, snapshot io.Reader) error {
	err := state.Ingest(ctx, db.IngestOptions{Replace: &db.Range{}}, func(in *db.Ingester) error {
		return readRecords(snapshot, in.PutUntil)
	})
	if err != nil {
		return fmt.Errorf("restore state snapshot: %w", err)
	}
	return nil
}

// readRecords returns nil only after the stream's checksum has matched.
func readRecords(snapshot io.Reader, put func(key, value []byte, deadline time.Time) error) error {
	var stamp [stampBytes]byte
	if _, err := io.ReadFull(snapshot, stamp[:]); err != nil {
		return fmt.Errorf("read format stamp: %w", err)
	}
	if err := stateFormat.check(stamp); err != nil {
		return err
	}
	in, err := zstd.NewReader(snapshot, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer in.Close()
	var header [recordHeaderBytes]byte
	var body bytes.Buffer // grows with the bytes that arrive, not with the lengths claimed
	for {
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return fmt.Errorf("read record header: %w", err)
		}
		if header == endOfRecords {
			return readEnd(in)
		}
		keyBytes, valueBytes := int64(binary.BigEndian.Uint32(header[:])), int64(binary.BigEndian.Uint32(header[4:]))
		body.Reset()
		if _, err := io.CopyN(&body, in, keyBytes+valueBytes); err != nil {
			return fmt.Errorf("read record: %w", err)
		}
		if err := put(body.Bytes()[:keyBytes], body.Bytes()[keyBytes:], decodeTime(header[8:])); err != nil {
			return err
		}
	}
}

// readEnd makes the decompressor reach its checksum.
func readEnd(in io.Reader) error {
	switch _, err := io.CopyN(io.Discard, in, 1); {
	case err == nil:
		return fmt.Errorf("bytes follow the last record: %w", db.ErrCorrupt)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return fmt.Errorf("read checksum: %w", err)
	}
}
