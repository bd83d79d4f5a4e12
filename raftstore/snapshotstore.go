package raftstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
)

const (
	finishedSuffix   = ".snap"
	unfinishedSuffix = ".tmp"

	// idFormat holds the term, the index and the time. Fixed widths make the order of names the order of age.
	idFormat = "%020d-%020d-%020d"

	// keptSnapshots leaves raft one to fall back on if the newest is damaged.
	keptSnapshots = 2
)

// snapshotStore is a raft.SnapshotStore on a metered file system. Raft's own writes
// through the page cache, whose write-back would spend the budget that appends need.
type snapshotStore struct {
	fs     vfs.FS
	dir    string
	logger *slog.Logger
}

func openSnapshotStore(ctx context.Context, fs vfs.FS, dir string, logger *slog.Logger) (*snapshotStore, error) {
	s := &snapshotStore{fs: fs, dir: dir, logger: logger}
	if err := fs.MkdirAll(ctx, dir); err != nil {
		return nil, err
	}
	abandoned, err := s.ids(ctx, unfinishedSuffix)
	for _, id := range abandoned {
		err = errors.Join(err, fs.Remove(ctx, s.path(id, unfinishedSuffix)))
	}
	return s, err
}

func (s *snapshotStore) path(id, suffix string) string {
	return filepath.Join(s.dir, id+suffix)
}

// ids lists the snapshots whose files end in suffix, newest first.
func (s *snapshotStore) ids(ctx context.Context, suffix string) ([]string, error) {
	entries, err := s.fs.List(ctx, s.dir)
	var ids []string
	for _, entry := range slices.Backward(entries) {
		if id, ok := strings.CutSuffix(entry.Name, suffix); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// newestIndex returns the raft index in the name of the newest snapshot, whole or damaged, or 0.
func (s *snapshotStore) newestIndex(ctx context.Context) (uint64, error) {
	ids, err := s.ids(ctx, finishedSuffix)
	for _, id := range ids {
		var term, index, created uint64
		if _, notOurs := fmt.Sscanf(id, idFormat, &term, &index, &created); notOurs == nil {
			return index, err
		}
	}
	return 0, err
}

func (s *snapshotStore) logSkipped(id string, cause error) {
	s.logger.Warn("skipping a raft snapshot that cannot be used", "file", s.path(id, finishedSuffix), "error", cause)
}

// List logs and leaves out a snapshot that it cannot read, as raft's own store does.
// One in a newer format is an error, since it is whole and a later version needs it.
func (s *snapshotStore) List() ([]*raft.SnapshotMeta, error) {
	ids, err := s.ids(background, finishedSuffix)
	if err != nil {
		return nil, err
	}
	var metas []*raft.SnapshotMeta
	for _, id := range ids {
		meta, contents, err := s.Open(id)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue // pruned since the listing
		case errors.Is(err, db.ErrNewerFormat):
			return nil, err
		case err != nil:
			s.logSkipped(id, err)
			continue
		}
		if err := contents.Close(); err != nil {
			return nil, err
		}
		metas = append(metas, meta)
	}
	return metas, nil
}

func (s *snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	path := s.path(id, finishedSuffix)
	file, err := s.fs.Open(background, path)
	if err != nil {
		return nil, nil, err
	}
	about, err := readDescription(file)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return &about.Meta, &snapshotReader{file: file, path: path, about: about, digest: xxhash.New()}, nil
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	if version != 1 {
		return nil, fmt.Errorf("raft snapshot version %d is not supported, only 1", version)
	}
	id := fmt.Sprintf(idFormat, term, index, time.Now().UnixNano())
	file, err := s.fs.Create(background, s.path(id, unfinishedSuffix), vfs.SyncLater)
	if err != nil {
		return nil, err
	}
	return &snapshotSink{
		store: s, file: file, out: vfs.NewWriter(background, file, 0), digest: xxhash.New(),
		meta: raft.SnapshotMeta{Version: version, ID: id, Index: index, Term: term, Configuration: members, ConfigurationIndex: membersIndex},
	}, nil
}

// prune removes old snapshots. One that stays, as an open file does on Windows,
// only takes space until the next try.
func (s *snapshotStore) prune() {
	ids, _ := s.ids(background, finishedSuffix)
	for _, id := range ids[min(len(ids), keptSnapshots):] {
		_ = s.fs.Remove(background, s.path(id, finishedSuffix))
	}
}
