package backup

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/vfs"
)

// parallelFiles hides the waits to create, read and sync one file behind the others.
const parallelFiles = 4

// forEach starts no more files once one has failed.
func forEach(files []file, parallel int, do func(file) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(parallel)
	for _, f := range files {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			return do(f)
		})
	}
	return group.Wait()
}

// WriteFile makes a new file of about sizeHint bytes, and syncs what fill wrote to it.
func WriteFile(ctx context.Context, fsys vfs.FS, path string, sizeHint int64, fill func(io.Writer) error) (err error) {
	f, err := fsys.Create(ctx, path, vfs.SyncLater)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	out := vfs.NewWriter(ctx, f, sizeHint)
	defer out.Abort()
	if err := fill(out); err != nil {
		return err
	}
	if err := out.Finish(); err != nil {
		return err
	}
	return f.Sync(ctx)
}

// readFile gives use a file's bytes, by way of one full-sized read at a time.
func readFile(ctx context.Context, fsys vfs.FS, path string, use func(io.Reader) error) (err error) {
	f, err := fsys.Open(ctx, path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := f.Size(ctx)
	if err != nil {
		return err
	}
	r := &fileReader{ctx: ctx, file: f, size: size}
	defer func() { r.buf.Release() }()
	return use(r)
}

type fileReader struct {
	ctx        context.Context
	file       vfs.File
	next, size int64
	buf        *vfs.Buffer
	unread     []byte
}

func (r *fileReader) Read(p []byte) (n int, err error) {
	if len(r.unread) == 0 {
		if r.next == r.size {
			return 0, io.EOF
		}
		r.buf.Release()
		if r.buf, err = vfs.ReadRange(r.ctx, r.file, r.next, int(min(r.size-r.next, vfs.MaxRequestBytes))); err != nil {
			return 0, err
		}
		r.unread, r.next = r.buf.Bytes, r.next+int64(len(r.buf.Bytes))
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
