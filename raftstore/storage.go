package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// Options configures Open.
type Options struct {
	Create bool         // make what dir lacks; otherwise db.ErrNoStore, so an unmounted volume never looks like a new node
	Pool   *db.Pool     // the volume's budget and the node's memory; nil learns the first and takes the default for the second
	FS     vfs.FS       // nil is vfs.OS()
	Logger *slog.Logger // nil is slog.Default()
}

// Storage is everything that one raft node keeps on disk.
type Storage struct {
	Log       *LogStore
	Snapshots raft.SnapshotStore
	LogDB     *db.DB // under Log; for statistics
	State     *db.DB // read it freely, but write to it only from the state machine

	files   *snapshotStore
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
	snapshots, err := openSnapshotStore(ctx, vfs.Limit(opts.FS, opts.Pool.Limiter().Share()), filepath.Join(dir, "snapshots"),
		cmp.Or(opts.Logger, slog.Default()))
	if err != nil {
		return nil, errors.Join(err, state.Close(), log.Close())
	}
	s := &Storage{Log: logStore, Snapshots: snapshots, LogDB: log, State: state, files: snapshots}
	s.running, s.halt = context.WithCancelCause(context.Background())
	return s, nil
}

// NewRaft starts a node whose state machine runs apply on State. Call it once.
// A restart reads a snapshot only if State is older than it. A damaged snapshot is
// logged and skipped, provided that an older one and the log make up for it.
// It refuses a state or snapshot that a later version wrote with db.ErrNewerFormat.
func (s *Storage) NewRaft(config *raft.Config, apply ApplyFunc, transport raft.Transport) (*raft.Raft, error) {
	m, snapshots, err := s.prepare(apply)
	if err != nil {
		return nil, err
	}
	own := *config
	own.NoSnapshotRestoreOnStart = true // prepare has done it, if it was needed
	return raft.NewRaft(&own, m, s.Log, s.Log, snapshots, transport)
}

// Recover makes members the cluster, after a quorum has been lost for good. Stop every
// surviving node, call Recover on each with the same members, and then NewRaft.
// The other arguments are those of NewRaft.
//
// As raft.RecoverCluster does, it takes every entry in this node's log for committed,
// and entries that only the lost nodes had are gone.
func (s *Storage) Recover(config *raft.Config, apply ApplyFunc, transport raft.Transport, members raft.Configuration) error {
	m, snapshots, err := s.prepare(apply)
	if err != nil {
		return err
	}
	err = raft.RecoverCluster(config, restoredMachine{m}, s.Log, s.Log, snapshots, transport, members)
	if err != nil {
		return cmp.Or(s.Err(), err) // raft's error hides the cause of a halt from errors.Is
	}
	return nil
}

// restoredMachine is a machine whose state holds the newest snapshot already.
type restoredMachine struct{ *machine }

func (restoredMachine) Restore(io.ReadCloser) error { return nil }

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
