package admin

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// ErrNotServed means that no program is running Serve for a directory.
var ErrNotServed = errors.New("no program serves the store")

// greetingTimeout is how long Dial waits for a program that is there but stopped or frozen.
const greetingTimeout = 30 * time.Second

// Dial returns the store in dir, which another program has open and serves. If none does, the
// error matches ErrNotServed, and for a user who may not write dir, fs.ErrPermission.
// Each call makes a connection of its own, so the result needs no closing.
func Dial(ctx context.Context, dir string) (Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	notServed := fmt.Errorf("%w in %s", ErrNotServed, dir)
	dirInfo, err := os.Stat(dir)
	if err != nil {
		return nil, notServed
	}
	if _, err := os.Lstat(filepath.Join(dir, socketName)); err != nil {
		return nil, notServed
	}

	c := &client{dir: dir, transport: &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return connect(ctx, dir) },
		DisableKeepAlives:  true,
		DisableCompression: true,
	}}
	brief, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	hello, err := c.ask[greeting](brief, "greet", request{})
	if err != nil { // the server drops a connection when it finds the directory's permissions changed
		hello, err = c.ask[greeting](brief, "greet", request{})
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the program that has %s open did not answer in %v", dir, greetingTimeout)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("only a user who may write %s can reach the program that has it open: %w", dir, fs.ErrPermission)
	case isStale(err), errors.Is(err, db.ErrClosed):
		return nil, notServed
	case err != nil:
		return nil, err
	case hello.Dir != idOf(dirInfo): // dir is a copy made of links, the socket among them
		return nil, notServed
	}
	return c, nil
}

type client struct {
	dir       string
	transport *http.Transport
}

// reply is an answer that is being read.
type reply struct {
	io.Closer
	ctx     context.Context
	decoder *gob.Decoder
	dir     string
}

func (c *client) start(ctx context.Context, name string, req request) (*reply, error) {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(req); err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://sluice/v1/"+name, &body)
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return nil, brokenOff(ctx, c.dir, err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close() // it is of no use
		return nil, fmt.Errorf("the program that has %s open refused %q (%s); is its version of Sluice older?", c.dir, name, response.Status)
	}
	return &reply{response.Body, ctx, gob.NewDecoder(response.Body), c.dir}, nil
}

// next reads a frame. Its Data is in buffer, if that is large enough.
func (r *reply) next(buffer []byte) (frame, error) {
	f := frame{Data: buffer[:0]}
	if err := r.decoder.Decode(&f); err != nil {
		return frame{}, brokenOff(r.ctx, r.dir, err)
	}
	return f, nil
}

func brokenOff(ctx context.Context, dir string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("lost the program that has %s open: it has stopped, or this command's output was not read for too long: %w", dir, err)
}

// call gives each frame of an answer to use, and returns the error of the server's work.
func (c *client) call(ctx context.Context, name string, req request, use func(frame) error) error {
	r, err := c.start(ctx, name, req)
	if err != nil {
		return err
	}
	defer func() { _ = r.Close() }() // nothing is written to it
	var f frame
	for !f.Last {
		if f, err = r.next(f.Data); err != nil {
			return err
		}
		if err := use(f); err != nil {
			return err
		}
	}
	return f.Failure.err()
}

// download writes the data of an answer to w, and returns its result.
func (c *client) download[T any](ctx context.Context, name string, req request, w io.Writer) (result T, err error) {
	err = c.call(ctx, name, req, func(f frame) error {
		if len(f.Data) > 0 {
			if _, err := w.Write(f.Data); err != nil {
				return err
			}
		}
		if f.Result == nil {
			return nil
		}
		return json.Unmarshal(f.Result, &result)
	})
	return result, err
}

func (c *client) ask[T any](ctx context.Context, name string, req request) (T, error) {
	return c.download[T](ctx, name, req, io.Discard)
}

func (c *client) tell(ctx context.Context, name string, req request) error {
	return c.call(ctx, name, req, func(frame) error { return nil })
}

func (c *client) records(ctx context.Context, name string, req request, visit func(Record) error) error {
	return c.call(ctx, name, req, func(f frame) error {
		for _, rec := range f.Records {
			if err := visit(rec); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) Status(ctx context.Context) (Status, error) {
	return c.ask[Status](ctx, "status", request{})
}

func (c *client) Lookup(ctx context.Context, key []byte) (found Record, err error) {
	err = c.records(ctx, "lookup", request{Key: key}, func(rec Record) error {
		found = rec
		return nil
	})
	return found, err
}

func (c *client) Walk(ctx context.Context, r db.Range, visit func(Record) error) error {
	return c.records(ctx, "walk", request{Range: r}, visit)
}

func (c *client) Estimate(ctx context.Context, r db.Range) (db.Estimate, error) {
	return c.ask[db.Estimate](ctx, "estimate", request{Range: r})
}

func (c *client) Add(ctx context.Context, key []byte, delta int64) error {
	return c.tell(ctx, "add", request{Key: key, Delta: delta})
}

func (c *client) Compact(ctx context.Context, start, end []byte, compression *db.Compression) error {
	req := request{Range: db.Range{Start: start, End: end}}
	if compression != nil {
		req.Compression = compression.String()
	}
	return c.tell(ctx, "compact", req)
}

func (c *client) SetBudget(ctx context.Context, b ratelimit.Budget) error {
	return c.tell(ctx, "budget", request{Budget: b})
}

func (c *client) Check(ctx context.Context) (db.CheckReport, error) {
	return c.ask[db.CheckReport](ctx, "check", request{})
}

func (c *client) Checkpoint(ctx context.Context, dir string) error {
	t, err := newTarget(dir)
	if err != nil {
		return err
	}
	return c.tell(ctx, "checkpoint", request{Target: t})
}

func (c *client) Backup(ctx context.Context, dir string) (db.BackupInfo, error) {
	t, err := newTarget(dir)
	if err != nil {
		return db.BackupInfo{}, err
	}
	return c.ask[db.BackupInfo](ctx, "backup", request{Target: t})
}

func (c *client) BackupTo(ctx context.Context, w io.Writer) (db.BackupInfo, error) {
	return c.download[db.BackupInfo](ctx, "stream", request{}, w)
}

func (c *client) Image(ctx context.Context) (_ db.Image, err error) {
	// As with a local image, ctx bounds only this call. The connection lasts until Close.
	lasting, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, hangUp)
	image := &remoteImage{client: c, hangUp: hangUp}
	err = image.open(lasting)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		hangUp()
		return nil, err
	}
	return image, nil
}

// remoteImage is an image that the server holds while the call that asked for it lasts.
type remoteImage struct {
	client  *client
	hangUp  context.CancelFunc
	opened  openedImage
	catalog *db.Catalog
}

func (im *remoteImage) open(ctx context.Context) error {
	r, err := im.client.start(ctx, "image", request{})
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = r.Close() })
	f, err := r.next(nil)
	if err != nil {
		return err
	}
	if f.Failure != nil {
		return f.Failure.err()
	}
	if err := json.Unmarshal(f.Result, &im.opened); err != nil {
		return err
	}
	im.catalog, err = db.ParseCatalog(f.Data)
	return err
}

func (im *remoteImage) Dir() string          { return im.opened.Dir }
func (im *remoteImage) Catalog() *db.Catalog { return im.catalog }

func (im *remoteImage) WritePiece(ctx context.Context, name string, w io.Writer) error {
	_, err := im.client.download[struct{}](ctx, "piece", request{Image: im.opened.ID, Piece: name}, w)
	return err
}

func (im *remoteImage) Close() error {
	im.hangUp()
	return nil
}
