package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// patience bounds how long a client that makes no progress keeps hold of anything.
type patience struct {
	scan   time.Duration // for a request, and for an answer that holds memory
	backup time.Duration // for one that holds only tables, and may wait on an upload
}

var defaultPatience = patience{scan: time.Minute, backup: 5 * time.Minute}

// Serve lets the sluice command work on d, until ctx ends. It then stops the commands that
// are running, removes its socket and returns nil. Any other error means that it could not serve.
//
// Only those who may write d's directory can connect. They can read every key, add to counters,
// and have this process write a backup or a checkpoint to any new directory that it may create.
// Their reads and copies are background I/O, and stop if they go away or stop reading.
func Serve(ctx context.Context, d *db.DB) error { return serve(ctx, d, defaultPatience) }

func serve(ctx context.Context, d *db.DB, patience patience) error {
	if errors.Is(d.Err(), db.ErrClosed) {
		return db.ErrClosed
	}
	dir := d.Stats().Volumes[0].Dir
	if _, err := os.Stat(filepath.Join(dir, "MANIFEST")); err != nil {
		return fmt.Errorf("admin: only a store in the machine's file system can be served: %w", err)
	}
	listener, err := listen(ctx, dir)
	if err != nil {
		return fmt.Errorf("admin: %w", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h := &handler{db: d, store: Local(d), dirID: listener.dirID, patience: patience, images: map[uint64]*heldImage{}}
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           h,
		BaseContext:       func(net.Listener) context.Context { return ratelimit.WithClass(ctx, ratelimit.Compaction) },
		ReadHeaderTimeout: patience.scan,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Done()
			}
		},
	}
	server.SetKeepAlivesEnabled(false) // so that each call meets the directory's present permissions
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()

	err = server.Serve(listener)
	cancel()
	_ = server.Close() // err says more
	connections.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return fmt.Errorf("admin: %w", err)
}
