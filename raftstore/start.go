package raftstore

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
)

// prepare brings State up to the newest snapshot that can be used, and checks that the log
// goes on from there. The store that it returns lists that snapshot first.
//
// Raft would do the restore itself, but it does not say why one failed, and it
// panics if it falls back on a snapshot that the log does not reach.
func (s *Storage) prepare(apply ApplyFunc) (*machine, raft.SnapshotStore, error) {
	m := &machine{state: s.State, log: s.Log, apply: apply, running: s.running, halt: s.halt}
	if err := m.loadApplied(); err != nil {
		return nil, nil, err
	}
	metas, err := s.Snapshots.List()
	if err != nil {
		return nil, nil, err
	}
	usable := usableSnapshots{SnapshotStore: s.Snapshots}
	var snapshotIndex uint64
	var restoreErrs error
	for _, meta := range metas {
		err := s.catchUp(m, meta)
		if err == nil {
			snapshotIndex = meta.Index
			break
		}
		if s.Err() != nil {
			return nil, nil, err
		}
		s.files.logSkipped(meta.ID, err)
		usable.skipped = append(usable.skipped, meta.ID)
		restoreErrs = errors.Join(restoreErrs, err)
	}
	if err := s.checkHistory(snapshotIndex, m.applied); err != nil {
		return nil, nil, errors.Join(restoreErrs, err)
	}
	return m, usable, nil
}

// catchUp restores a snapshot, unless the state has applied every command in it.
func (s *Storage) catchUp(m *machine, meta *raft.SnapshotMeta) error {
	lastCommand, err := s.Log.lastCommandIn(m.running, meta)
	if err != nil {
		return m.fail(err)
	}
	if m.applied >= lastCommand {
		return nil
	}
	_, contents, err := s.Snapshots.Open(meta.ID)
	if err != nil {
		return err
	}
	return errors.Join(m.restore(meta.ID, contents), contents.Close())
}

// checkHistory fails if the snapshot at snapshotIndex and the log lack an entry that the node once had.
// Such a node could help to elect a leader that lacks committed entries.
func (s *Storage) checkHistory(snapshotIndex, applied uint64) error {
	const remedy = "unless the snapshot can be made readable, replace the whole node"
	logIndex, err := s.Log.LastIndex()
	if err != nil {
		return err
	}
	newestIndex, err := s.files.newestIndex(s.running)
	if err != nil {
		return err
	}
	entriesAfter, err := s.Log.countAfter(s.running, snapshotIndex)
	if err != nil {
		return err
	}
	last := max(logIndex, snapshotIndex)
	switch {
	case newestIndex > last:
		return fmt.Errorf("the snapshot at raft entry %d cannot be used, and the log and other snapshots end at %d: %s: %w",
			newestIndex, last, remedy, db.ErrCorrupt)
	case applied > last:
		return fmt.Errorf("the state has applied raft entry %d, but the log and snapshots end at %d: "+
			"they are lost or belong to another node; replace the whole node", applied, last)
	case entriesAfter != last-snapshotIndex:
		return fmt.Errorf("the log lacks some of raft entries %d to %d, and no usable snapshot holds them: %s: %w",
			snapshotIndex+1, last, remedy, db.ErrCorrupt)
	}
	return nil
}

// usableSnapshots hides from raft the snapshots that could not be restored.
type usableSnapshots struct {
	raft.SnapshotStore
	skipped []string // their IDs
}

func (u usableSnapshots) List() ([]*raft.SnapshotMeta, error) {
	metas, err := u.SnapshotStore.List()
	return slices.DeleteFunc(metas, func(meta *raft.SnapshotMeta) bool { return slices.Contains(u.skipped, meta.ID) }), err
}
