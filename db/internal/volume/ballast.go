package volume

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"syscall"

	"github.com/sluice/sluice/vfs"
)

// BallastName is a file of no content that holds some space on the home volume.
// If another program fills the disk, removing it lets deletes be recorded.
const BallastName = "RESERVE"

type ballast struct {
	held  atomic.Bool
	asked atomic.Int64
	bytes atomic.Int64 // that it got
}

// BallastBytes returns the space that dropping the ballast would free.
func (s *Set) BallastBytes() int64 {
	if !s.ballast.held.Load() {
		return 0
	}
	return s.ballast.bytes.Load()
}

// NeedsBallast reports whether the ballast is missing, or is under half of the size that it should have.
func (s *Set) NeedsBallast(bytes int64) bool {
	return bytes > 0 && (!s.ballast.held.Load() || s.ballast.asked.Load() < bytes/2)
}

// HoldBallast makes the file anew. One goroutine at a time may call it.
func (s *Set) HoldBallast(ctx context.Context, bytes int64) {
	s.DropBallast(ctx)
	s.ballast.asked.Store(bytes)
	// Failing here loses only a safeguard, and whatever caused it will show elsewhere.
	defer s.ballast.held.Store(true)
	s.ballast.bytes.Store(0)
	if f, err := s.Home.FS.Create(ctx, filepath.Join(s.Home.Dir, BallastName), vfs.SyncLater); err == nil {
		if f.Allocate(ctx, bytes) == nil {
			s.ballast.bytes.Store(bytes)
			s.Home.Took(bytes)
		}
		_ = f.Close()
	}
}

// DropBallast frees its space.
func (s *Set) DropBallast(ctx context.Context) {
	if s.ballast.held.Swap(false) {
		if err := s.Home.FS.Remove(ctx, filepath.Join(s.Home.Dir, BallastName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.ballast.held.Store(true)
		} else {
			s.Home.free.Add(s.ballast.bytes.Load())
		}
	}
}

// Shortage reports whether err is a lack of space or descriptors, which may pass.
// For a lack of space it drops the ballast.
func (s *Set) Shortage(ctx context.Context, err error) bool {
	if errors.Is(err, vfs.ErrNoSpace) {
		s.DropBallast(ctx)
		return true
	}
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
