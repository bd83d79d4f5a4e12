package raftstore

import (
	"errors"
	"io"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/vfs"
)

// snapshotSink writes one snapshot under a temporary name.
type snapshotSink struct {
	store  *snapshotStore
	file   vfs.File
	out    *vfs.Writer
	digest *xxhash.Digest
	meta   raft.SnapshotMeta

	end    sync.Once // raft closes or cancels a sink that Persist already has
	endErr error
}

func (s *snapshotSink) ID() string { return s.meta.ID }

func (s *snapshotSink) Write(p []byte) (int, error) {
	return io.MultiWriter(s.out, s.digest).Write(p)
}

func (s *snapshotSink) Close() error {
	s.end.Do(func() {
		if s.endErr = s.publish(); s.endErr != nil {
			_ = s.remove() // what stays is removed at the next Open
			return
		}
		s.store.prune()
	})
	return s.endErr
}

func (s *snapshotSink) Cancel() error {
	s.end.Do(func() {
		s.out.Abort()
		s.endErr = errors.Join(s.file.Close(), s.remove())
	})
	return s.endErr
}

func (s *snapshotSink) publish() error {
	s.meta.Size = s.out.Offset()
	err := writeDescription(s.out, description{Meta: s.meta, Checksum: s.digest.Sum64()})
	if err := errors.Join(err, s.out.Finish(), s.file.Sync(background), s.file.Close()); err != nil {
		return err
	}
	store := s.store
	if err := store.fs.Rename(background, store.path(s.ID(), unfinishedSuffix), store.path(s.ID(), finishedSuffix)); err != nil {
		return err
	}
	return store.fs.SyncDir(background, store.dir)
}

func (s *snapshotSink) remove() error {
	return s.store.fs.Remove(background, s.store.path(s.ID(), unfinishedSuffix))
}
