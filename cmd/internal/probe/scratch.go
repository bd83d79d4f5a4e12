package probe

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/vfs"
)

const (
	// scratchBytes is large enough that random reads are seldom neighbours,
	// which a kernel or a provider might merge.
	scratchBytes = 128 << 20
	// A slow volume settles for a smaller file, in steps of fillStepBytes, after fillTime.
	fillStepBytes = 16 << 20
	fillTime      = 3 * time.Second
	fillDepth     = 8
)

// scratch is the one file that the probe reads and writes.
type scratch struct {
	file    vfs.File
	bytes   int64 // the length that jobs range over
	written int64 // by all jobs so far
}

// withScratch calls use with a filled scratch file in dir, and leaves nothing behind.
func withScratch(ctx context.Context, fs vfs.FS, dir string, use func(*scratch) error) (err error) {
	if _, err := fs.List(ctx, dir); err != nil {
		return fmt.Errorf("the probe needs an existing directory on the volume: %w", err)
	}
	free, err := fs.FreeBytes(ctx, dir)
	if err != nil {
		return err
	}
	if need := int64(2 * scratchBytes); free < need {
		return fmt.Errorf("%s has %s free and the probe needs %s: %w",
			dir, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(need)), vfs.ErrNoSpace)
	}

	// An abandoned Create or Remove could leave the file behind, so neither is cancelled.
	steady := context.WithoutCancel(ctx)
	path := filepath.Join(dir, "sluice-probe-"+rand.Text()+".tmp")
	file, err := fs.Create(steady, path, vfs.SyncLater)
	if err != nil {
		return fmt.Errorf("creating the scratch file: %w", err)
	}
	// Where an open file can lose its name, not even a killed probe leaves it behind.
	if fs.Remove(steady, path) != nil {
		defer func() { err = errors.Join(err, fs.Remove(steady, path)) }()
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	if !file.Direct() {
		return fmt.Errorf("the file system of %s has no direct I/O, so the probe would measure memory and not the volume", dir)
	}
	s := &scratch{file: file}
	if err := s.fill(ctx); err != nil {
		return fmt.Errorf("filling the scratch file: %w", err)
	}
	return use(s)
}

// fill writes every block, since a read of an unwritten one never reaches the device.
func (s *scratch) fill(ctx context.Context) error {
	if err := s.file.Allocate(ctx, scratchBytes); err != nil {
		return err
	}
	for start := time.Now(); s.bytes < scratchBytes && time.Since(start) < fillTime; {
		from := s.bytes
		s.bytes += fillStepBytes
		_, err := s.run(ctx, job{
			bytes: largeBytes, depth: fillDepth, writePercent: 100,
			sequential: true, from: from, maxRequests: fillStepBytes / largeBytes,
		})
		if err != nil {
			return err
		}
	}
	return s.file.Sync(ctx)
}
