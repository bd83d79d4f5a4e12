package raftstore

import (
	"context"
	"encoding/binary"

	"github.com/hashicorp/raft"
)

// lastCommandKey names a stable value: the index of the last command in one snapshot, then
// that snapshot's ID. The snapshot's own index counts barriers too, which the state never
// sees, so by that index alone a current state would look older than its snapshot.
const lastCommandKey = "raftstore.lastCommand"

func (s *LogStore) setLastCommandIn(snapshotID string, index uint64) error {
	return s.Set([]byte(lastCommandKey), append(binary.BigEndian.AppendUint64(nil, index), snapshotID...))
}

// lastCommandIn returns an index that no command in the snapshot is above.
func (s *LogStore) lastCommandIn(ctx context.Context, snapshot *raft.SnapshotMeta) (uint64, error) {
	const indexBytes = 8
	value, err := getValue(ctx, s.db, stableKey([]byte(lastCommandKey)))
	if err != nil {
		return 0, err
	}
	if len(value) < indexBytes || string(value[indexBytes:]) != snapshot.ID {
		return snapshot.Index, nil
	}
	return binary.BigEndian.Uint64(value), nil
}
