package raftstore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// Options configures Open.
type Options struct {
	Create bool     // make what dir lacks; otherwise db.ErrNoStore, so an unmounted volume never looks like a new node
	Pool   *db.Pool // the volume's budget and the node's memory; nil learns the first and takes the default for the second
	FS     vfs.FS   // nil is vfs.OS()
	Logger *slog.Logger
}

// Storage is everything that one raft node keeps on disk.
type Storage struct {
	Log       *LogStore
	Snapshots raft.SnapshotStore
	LogDB     *db.DB // under Log; for statistics
	State     *db.DB // read it freely, but write to it only from the state machine

	running context.Context
	halt    context.CancelCauseFunc
}

// Open opens a node's storage in the folders log, state and snapshots of dir.
// It refuses a log that a later version wrote with db.ErrNewerFormat.
func Open(ctx context.Context, dir string, opts Options) (*Storage, error) {
	if opts.Pool == nil {
		opts.Pool = db.NewPool(ratelimit.Budget{}, 0)
	}
	if opts.FS == nil {
		opts.FS = vfs.OS()
	}
	storeOpts := db.Options{Create: opts.Create, Pool: opts.Pool, FS: opts.FS, Logger: opts.Logger}
	logDir := filepath.Join(dir, "log")
	log, err := db.Open(ctx, logDir, storeOpts)
	if err != nil {
		return nil, err
	}
	logStore := NewLogStore(log)
	if err := logStore.checkFormat(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", logDir, err), log.Close())
	}
	state, err := db.Open(ctx, filepath.Join(dir, "state"), storeOpts)
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	snapshots, err := openSnapshotStore(ctx, vfs.Limit(opts.FS, opts.Pool.Limiter().Share()), filepath.Join(dir, "snapshots"))
	if err != nil {
		return nil, errors.Join(err, state.Close(), log.Close())
	}
	s := &Storage{Log: logStore, Snapshots: snapshots, LogDB: log, State: state}
	s.running, s.halt = context.WithCancelCause(context.Background())
	return s, nil
}

// NewRaft starts a node whose state machine runs apply on State. Call it once.
// It sets NoSnapshotRestoreOnStart in a copy of config, so that a restart reads
// a snapshot only if State is older than it. It refuses a state or snapshot that a
// later version wrote with db.ErrNewerFormat.
func (s *Storage) NewRaft(config *raft.Config, apply ApplyFunc, transport raft.Transport) (*raft.Raft, error) {
	m := &machine{state: s.State, apply: apply, running: s.running, halt: s.halt}
	if err := m.loadApplied(); err != nil {
		return nil, err
	}
	logIndex, err := s.Log.LastIndex()
	if err != nil {
		return nil, err
	}
	snapshots, err := s.Snapshots.List()
	if err != nil {
		return nil, err
	}
	var snapshotIndex uint64
	if len(snapshots) > 0 {
		snapshotIndex = snapshots[0].Index
	}
	if last := max(logIndex, snapshotIndex); m.applied > last {
		return nil, fmt.Errorf("the state has applied raft entry %d, but the log and snapshots end at %d: "+
			"they are lost or belong to another node; replace the whole node", m.applied, last)
	}
	own := *config
	own.NoSnapshotRestoreOnStart = m.applied >= snapshotIndex
	node, err := raft.NewRaft(&own, m, s.Log, s.Log, s.Snapshots, transport)
	if err != nil {
		return nil, errors.Join(s.Err(), err) // raft does not say why a restore failed
	}
	return node, nil
}

// Halted is closed when the state machine stops for good: after a command failed
// to apply, at a snapshot in a newer format, or at Close. From then on every command's
// response is Err. Shut the node down; once the cause is fixed, a restart resumes there.
func (s *Storage) Halted() <-chan struct{} { return s.running.Done() }

// Err returns why the state machine halted, or nil.
func (s *Storage) Err() error { return context.Cause(s.running) }

// Close closes both stores. Shut raft down first.
func (s *Storage) Close() error {
	s.halt(db.ErrClosed)
	return errors.Join(s.State.Close(), s.LogDB.Close())
}
