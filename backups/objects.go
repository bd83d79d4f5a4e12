package backups

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
)

const (
	completeFolder  = "backups/"
	pendingFolder   = "pending/"
	piecesFolder    = "pieces/"
	condemnedFolder = "condemned/"
	damagedFolder   = "damaged/"
)

const (
	// The drivers retry a request, but not a transfer that breaks half way.
	maxAttempts = 3
	retryPause  = 200 * time.Millisecond

	// Each upload buffers a few parts. At this size S3's 10,000 parts hold any table.
	partBytes     = 8 << 20
	partsInFlight = 2

	// parallelRequests is for records, marks and deletes, which are small.
	parallelRequests = 16
)

// notStorage wraps an error that came from this side of a transfer, which another attempt would not cure.
type notStorage struct{ error }

func retry(ctx context.Context, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		if local, ok := err.(notStorage); ok {
			return local.error
		}
		switch gcerrors.Code(err) {
		case gcerrors.OK, gcerrors.NotFound, gcerrors.PermissionDenied, gcerrors.InvalidArgument:
			return err
		}
		if n == maxAttempts {
			return err
		}
		select {
		case <-time.After(retryPause << n):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func isNotFound(err error) bool { return gcerrors.Code(err) == gcerrors.NotFound }

// forEach runs do on up to parallel items at once, and cancels the rest at the first error.
func forEach[T any](ctx context.Context, items []T, parallel int, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, item)
		})
	}
	return group.Wait()
}

// object is an entry of a folder.
type object struct {
	name    string // without the folder
	bytes   int64
	written time.Time
}

func (d *Destination) list(ctx context.Context, folder string) (objects []object, err error) {
	if d.dir != "" { // The driver passes over a directory that it cannot read, as if it were empty.
		if _, err := os.ReadDir(filepath.Join(d.dir, folder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	err = retry(ctx, func() error {
		objects = nil
		for entries := d.bucket.List(&blob.ListOptions{Prefix: folder, Delimiter: "/"}); ; {
			entry, err := entries.Next(ctx)
			switch {
			case err == io.EOF:
				return nil
			case d.dir != "" && isNotFound(err): // a file went while the driver was listing it
				objects, entries = nil, d.bucket.List(&blob.ListOptions{Prefix: folder, Delimiter: "/"})
			case err != nil:
				return err
			case !entry.IsDir:
				objects = append(objects, object{strings.TrimPrefix(entry.Key, folder), entry.Size, entry.ModTime})
			}
		}
	})
	return objects, err
}

// read gives an object's contents to use, and does so again if the transfer breaks.
func (d *Destination) read(ctx context.Context, key string, use func(io.Reader) error) error {
	return retry(ctx, func() error {
		r, err := d.bucket.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }() // use has seen any error that matters
		watched := &watchedReader{ctx: ctx, from: r}
		err = use(watched)
		switch {
		case err == nil:
			return nil
		case watched.err != nil: // use may have taken it for damage
			return watched.err
		}
		return notStorage{err}
	})
}

// watchedReader remembers why a transfer broke.
type watchedReader struct {
	ctx  context.Context
	from io.Reader
	err  error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	if r.err = r.ctx.Err(); r.err != nil {
		return 0, r.err
	}
	n, err := r.from.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

// watchedWriter remembers why a transfer broke.
type watchedWriter struct {
	to  io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.err = err
	}
	return n, err
}

// writeOnce makes an object of what fill writes, whole and durable, or makes none. It is an attempt for retry.
func (d *Destination) writeOnce(ctx context.Context, key string, fill func(io.Writer) error) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var file *os.File // the driver's temporary file, if the destination is a directory
	w, err := d.bucket.NewWriter(ctx, key, &blob.WriterOptions{
		ContentType: "application/octet-stream", BufferSize: partBytes, MaxConcurrency: partsInFlight,
		BeforeWrite: func(as func(any) bool) error {
			if as(&file) {
				_ = file.Chmod(0o600) // some file systems have no modes, and the directory is private too
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	watched := &watchedWriter{to: w}
	err = fill(watched)
	switch {
	case watched.err != nil:
		err = watched.err
	case err != nil:
		err = notStorage{err}
	case file != nil:
		err = file.Sync()
	}
	if err != nil {
		abort()
		_ = w.Close() // after abort it only cleans up
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	return d.syncFolderOf(key)
}

func (d *Destination) put(ctx context.Context, key string, data []byte) error {
	return retry(ctx, func() error {
		return d.writeOnce(ctx, key, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	})
}

// remove succeeds if the object is already gone.
func (d *Destination) remove(ctx context.Context, key string) error {
	err := retry(ctx, func() error { return d.bucket.Delete(ctx, key) })
	if isNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return d.syncFolderOf(key)
}

func (d *Destination) exists(ctx context.Context, key string) (found bool, err error) {
	err = retry(ctx, func() (err error) {
		found, err = d.bucket.Exists(ctx, key)
		return err
	})
	return found, err
}

// syncFolderOf makes a change to a directory durable, which the driver does not.
func (d *Destination) syncFolderOf(key string) error {
	if d.dir == "" || runtime.GOOS == "windows" {
		return nil
	}
	// The driver may just have made any directory from the folder up to the one that existed at Open.
	for dir := filepath.Dir(filepath.Join(d.dir, key)); ; dir = filepath.Dir(dir) {
		opened, err := os.Open(dir)
		if err != nil {
			return err
		}
		if err := errors.Join(opened.Sync(), opened.Close()); err != nil || dir == d.existingDir {
			return err
		}
	}
}
