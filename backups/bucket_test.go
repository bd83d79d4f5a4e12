package backups

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing/iotest"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
)

// storage is a simulated provider, which many clients share.
type storage struct {
	mu      sync.Mutex
	objects map[string]stored
}

type stored struct {
	data    []byte
	written time.Time
}

func newStorage() *storage { return &storage{objects: map[string]stored{}} }

func (s *storage) get(key string) (stored, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.objects[key]
	return o, ok
}

func (s *storage) set(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = stored{data, time.Now()}
}

func (s *storage) unset(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
}

func (s *storage) clone() *storage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &storage{objects: maps.Clone(s.objects)}
}

func (s *storage) keys(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.clone().objects)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// network carries one request to the provider. It may delay apply, leave it out, or fail after it.
type network func(verb, key string, apply func()) error

func direct(_, _ string, apply func()) error {
	apply()
	return nil
}

var errNetwork = errors.New("connection reset")

func (s *storage) via(n network) *Destination {
	return New(blob.NewBucket(&connection{storage: s, send: n}))
}

// connection is a driver for a storage. It has only the methods that this package uses.
type connection struct {
	driver.Bucket
	storage *storage
	send    network
}

func (c *connection) Close() error { return nil }

func (c *connection) ErrorCode(err error) gcerrors.ErrorCode {
	if errors.Is(err, fs.ErrNotExist) {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

func (c *connection) fetch(verb, key string) (o stored, err error) {
	found := false
	if err = c.send(verb, key, func() { o, found = c.storage.get(key) }); err == nil && !found {
		err = fs.ErrNotExist
	}
	return o, err
}

func (c *connection) Attributes(_ context.Context, key string) (*driver.Attributes, error) {
	_, err := c.fetch("head", key)
	return &driver.Attributes{}, err
}

func (c *connection) Delete(_ context.Context, key string, _ *driver.DeleteOptions) error {
	return c.send("delete", key, func() { c.storage.unset(key) })
}

// ListPaged gives short pages, so that a listing is not one moment.
func (c *connection) ListPaged(_ context.Context, opts *driver.ListOptions) (*driver.ListPage, error) {
	page := new(driver.ListPage)
	return page, c.send("list", opts.Prefix, func() {
		now := c.storage.clone()
		for _, key := range now.keys(opts.Prefix) {
			if key <= string(opts.PageToken) {
				continue
			}
			o := now.objects[key]
			page.Objects = append(page.Objects, &driver.ListObject{Key: key, Size: int64(len(o.data)), ModTime: o.written})
			if len(page.Objects) == 5 {
				page.NextPageToken = []byte(key)
				return
			}
		}
	})
}

func (c *connection) NewRangeReader(_ context.Context, key string, _, _ int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	o, err := c.fetch("get", key)
	if err != nil {
		return nil, err
	}
	body := io.Reader(bytes.NewReader(o.data))
	if c.send("body", key, func() {}) != nil { // as net/http reports a connection that breaks
		body = io.MultiReader(io.LimitReader(body, int64(len(o.data)/2)), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return download{io.NopCloser(body), int64(len(o.data))}, nil
}

type download struct {
	io.ReadCloser
	size int64
}

func (d download) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: d.size}
}
func (download) As(any) bool { return false }

func (c *connection) NewTypedWriter(ctx context.Context, key, _ string, _ *driver.WriterOptions) (driver.Writer, error) {
	return &upload{ctx: ctx, connection: c, key: key}, nil
}

type upload struct {
	bytes.Buffer
	ctx        context.Context
	connection *connection
	key        string
}

func (u *upload) Close() error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	c := u.connection
	return c.send("put", u.key, func() { c.storage.set(u.key, u.Bytes()) })
}
