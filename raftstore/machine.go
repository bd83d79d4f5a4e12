package raftstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/batch"
)

// AppliedKey is the one key in the state that is not the application's. It holds
// the index of the last command applied, and commits with that command's writes.
const AppliedKey = "\x00raftstore.applied"

// appendBits numbers a command's appends. The bits above them are its index, so every node makes the same keys.
const appendBits = 24

// ApplyFunc carries out one committed command in tx, and returns the response for
// raft.ApplyFuture. It must give the same result on every node. Txn.Append does; for a
// lifetime use Txn.PutUntil with a deadline from the command.
//
// An error means that this node could not do what the others will, and so halts
// its state machine: see Storage.Halted. Refuse a bad command with a response.
type ApplyFunc func(ctx context.Context, tx *db.Txn, entry *raft.Log) (response any, err error)

// machine is a raft.FSM that applies each command exactly once. It does not sync:
// a crash leaves a prefix of the commands applied, and raft replays the rest.
// Raft calls its methods one at a time.
type machine struct {
	state   *db.DB
	log     *LogStore
	apply   ApplyFunc
	applied uint64
	running context.Context // its cause is the error that halted the machine
	halt    context.CancelCauseFunc
}

func (m *machine) Apply(entry *raft.Log) any {
	if err := context.Cause(m.running); err != nil {
		return err
	}
	if entry.Index <= m.applied {
		return nil // replayed after a restart, so nobody awaits the response
	}
	var response any
	first := entry.Index << appendBits
	numbered := batch.WithNumbers(m.running, batch.Numbers{Next: first, Limit: first + 1<<appendBits})
	err := m.state.NoSync().Update(numbered, func(tx *db.Txn) (err error) {
		if response, err = m.apply(m.running, tx, entry); err != nil {
			return err
		}
		return tx.Put([]byte(AppliedKey), encodeUint64(entry.Index))
	})
	if err != nil {
		return m.fail(fmt.Errorf("apply raft entry %d: %w", entry.Index, err))
	}
	m.applied = entry.Index
	return response
}

// Snapshot refuses once halted, or raft would drop entries that were never applied.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	if err := context.Cause(m.running); err != nil {
		return nil, err
	}
	snapshot, err := Snapshot(m.state)
	if err != nil {
		return nil, err
	}
	return machineSnapshot{FSMSnapshot: snapshot, log: m.log, lastCommand: m.applied}, nil
}

// machineSnapshot notes its last command as it is persisted.
type machineSnapshot struct {
	raft.FSMSnapshot
	log         *LogStore
	lastCommand uint64
}

func (s machineSnapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.log.setLastCommandIn(sink.ID(), s.lastCommand); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return s.FSMSnapshot.Persist(sink)
}

func (m *machine) Restore(snapshot io.ReadCloser) error {
	return m.restore(snapshotID(snapshot), snapshot)
}

// snapshotID returns the ID of the snapshot that raft is reading, or "" if it is not from a snapshotStore.
func snapshotID(snapshot io.ReadCloser) string {
	switch r := snapshot.(type) {
	case *snapshotReader:
		return r.about.Meta.ID
	case raft.ReadCloserWrapper:
		return snapshotID(r.WrappedReadCloser())
	}
	return ""
}

func (m *machine) restore(id string, snapshot io.Reader) error {
	if err := context.Cause(m.running); err != nil {
		return err
	}
	restoreErr := Restore(m.running, m.state, snapshot)
	if errors.Is(restoreErr, db.ErrNewerFormat) {
		return m.fail(restoreErr) // raft would only log it, then retry or take an older snapshot
	}
	// Even a failed restore may have taken effect, if it was uncertain.
	if err := m.loadApplied(); err != nil {
		return m.fail(err)
	}
	if restoreErr != nil {
		return restoreErr
	}
	if err := m.log.setLastCommandIn(id, m.applied); err != nil {
		return m.fail(err)
	}
	return nil
}

func (m *machine) loadApplied() (err error) {
	m.applied, err = getUint64(m.running, m.state, []byte(AppliedKey))
	return err
}

func (m *machine) fail(err error) error {
	m.halt(err)
	return err
}
