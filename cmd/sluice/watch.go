package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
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
				if n := read(); n < total || total == 0 { // A full bar would vanish.
					bar.set(n)
				}
			}
		}
	}()
	return func() {
		close(stopped)
		bar.stop()
	}
}

// watchStore is watchReads for a call that reads about all of a store's tables.
func watchStore(cmd *cobra.Command, label string, store *db.DB) (stop func()) {
	return watchReads(cmd, label, store.Stats().Tree.TableBytes, func() (n int64) {
		for _, v := range store.Stats().Volumes {
			n += v.IO.Total().ReadBytes
		}
		return n
	})
}
