package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// watchInterval is about as often as the bar is drawn.
const watchInterval = 150 * time.Millisecond

// watchReads shows the progress of a call that reports none, by polling the
// bytes that it has read. The total is an estimate, or 0 if there is none.
func watchReads(cmd *cobra.Command, label string, total int64, read func() int64) (stop func()) {
	bar := startProgress(cmd, label, total, inBytes)
	stopped := make(chan struct{})
	go func() {
		for tick := time.Tick(watchInterval); ; {
			select {
			case <-stopped:
				return
			case <-tick:
				bar.set(read())
			}
		}
	}()
	return func() {
		close(stopped)
		bar.stop()
	}
}

// watchStore is watchReads for background work that reads about all of a store's tables.
// On a live store, the merges that run meanwhile count too.
func watchStore(cmd *cobra.Command, label string, store admin.Store) (stop func()) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return func() {}
	}
	backgroundReads := func(status admin.Status) (n int64) {
		for _, v := range status.Stats.Volumes {
			n += v.IO.Compaction.ReadBytes
		}
		return n
	}
	before, _ := store.Status(cmd.Context()) // The work itself reports a store that does not answer.
	return watchReads(cmd, label, before.Stats.Tree.TableBytes, func() int64 {
		now, _ := store.Status(cmd.Context())
		return max(0, backgroundReads(now)-backgroundReads(before))
	})
}

// onFiles runs a call that reads the files in dir without opening a store, and shows its progress.
func (f *storeFlags) onFiles(cmd *cobra.Command, label, dir string, call func(db.Options) error) error {
	opts := f.options(cmd)
	// Only through a pool can the call's I/O be seen from outside.
	opts.Pool = db.NewPool(opts.Budget, opts.MemoryBytes)
	opts.Budget, opts.MemoryBytes = ratelimit.Budget{}, 0
	defer watchReads(cmd, label, bytesIn(cmd.Context(), dir), func() int64 {
		moved := opts.Pool.Limiter().Stats().Total()
		return max(moved.ReadBytes, moved.WriteBytes)
	})()
	return call(opts)
}

// bytesIn estimates the size of the data in a store or a backup. Errors are left for the real reader to report.
func bytesIn(ctx context.Context, dir string) (n int64) {
	entries, _ := vfs.OS().List(ctx, dir)
	for _, entry := range entries {
		n += entry.Bytes
	}
	files, _ := db.Files(ctx, dir)
	for _, f := range files {
		if f.Kind == db.UpkeepFile {
			n -= f.Bytes
		}
	}
	return n
}
