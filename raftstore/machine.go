package raftstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
)

// AppliedKey is the one key in the state that is not the application's. It holds
// the index of the last command applied, and commits with that command's writes.
const AppliedKey = "\x00raftstore.applied"

// ApplyFunc carries out one committed command in tx, and returns the response for
// raft.ApplyFuture. It must give the same result on every node.
//
// An error means that this node could not do what the others will, and so halts
// its state machine: see Storage.Halted. Refuse a bad command with a response.
type ApplyFunc func(ctx context.Context, tx *db.Txn, entry *raft.Log) (response any, err error)

// machine is a raft.FSM that applies each command exactly once. It does not sync:
// a crash leaves a prefix of the commands applied, and raft replays the rest.
// Raft calls its methods one at a time.
type machine struct {
	state   *db.DB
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
	err := m.state.NoSync().Update(m.running, func(tx *db.Txn) (err error) {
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
	return Snapshot(m.state)
}

func (m *machine) Restore(snapshot io.ReadCloser) error {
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
	return restoreErr
}

func (m *machine) loadApplied() (err error) {
	m.applied, err = getUint64(m.running, m.state, []byte(AppliedKey))
	return err
}

func (m *machine) fail(err error) error {
	m.halt(err)
	return err
}
