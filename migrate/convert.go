package migrate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

const (
	// stagingSuffix names the unfinished copy, beside the destination.
	stagingSuffix = ".unfinished-migration"

	// defaultChunkBytes is the most work that an interruption loses: a few seconds on a slow volume.
	defaultChunkBytes = 256 << 20
)

// Options configures a conversion. The zero value loses no information.
type Options struct {
	Budget   ratelimit.Budget // of the volume under the Sluice store
	Progress func(Report)     // called after each entry

	PebbleWALDirs  []string // where the logs are, if the store keeps them outside its directory
	BadgerValueDir string   // where the value log is, if not with the tables
	BadgerKey      []byte   // of an encrypted store
	DropUserMeta   bool     // copy Badger entries without their UserMeta byte, rather than stop at the first
	DropExpiry     bool     // make expiring keys permanent in Pebble, rather than stop at the first

	chunkBytes int64
}

// Report counts a run's work. Bytes are those of keys and values.
type Report struct {
	Resumed  bool  `json:"resumed"`
	Copied   Count `json:"copied"`   // by this run
	Verified Count `json:"verified"` // in the end, the whole store
}

// Count is a number of entries and their size.
type Count struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
}

func (c *Count) add(e *entry) {
	c.Keys++
	c.Bytes += int64(len(e.key) + len(e.value))
}

type entry struct {
	key, value []byte
	deadline   time.Time // zero if permanent
}

// cursor walks live entries in key order.
type cursor interface {
	// next returns an entry that is valid until the next call, or nil at the end.
	next() (*entry, error)
	Close() error
}

type source interface {
	// seek returns a cursor over the keys from start on.
	seek(ctx context.Context, start []byte) (cursor, error)
	Close() error
}

type target interface {
	source
	// lastKey returns the highest key, or false if there is none.
	lastKey(ctx context.Context) ([]byte, bool, error)
	// load stores what fill puts, durably. A failure or crash leaves a prefix of it.
	load(ctx context.Context, fill func(put func(*entry) error) error) error
}

// conversion is one run.
type conversion struct {
	opts   Options
	from   source
	report Report
}

// FromPebble copies the Pebble store in src to a new Sluice store in dst.
func FromPebble(ctx context.Context, src, dst string, opts Options) (Report, error) {
	return convert(ctx, src, dst, opts, readPebble, writeSluice)
}

// FromBadger copies the Badger store in src, expiry included, to a new Sluice store in dst.
func FromBadger(ctx context.Context, src, dst string, opts Options) (Report, error) {
	return convert(ctx, src, dst, opts, readBadger, writeSluice)
}

// ToPebble copies the Sluice store in src to a new Pebble store in dst.
func ToPebble(ctx context.Context, src, dst string, opts Options) (Report, error) {
	return convert(ctx, src, dst, opts, readSluice, writePebble)
}

type opener[Store source] func(ctx context.Context, dir string, opts Options) (Store, error)

func convert(ctx context.Context, src, dst string, opts Options, read opener[source], write opener[target]) (_ Report, err error) {
	dst = filepath.Clean(dst)
	if _, err := os.Lstat(dst); !errors.Is(err, fs.ErrNotExist) {
		return Report{}, cmp.Or(err, fmt.Errorf("%s already exists; name a directory that does not, such as one inside it", dst))
	}
	from, err := read(ctx, src, opts)
	if err != nil {
		return Report{}, fmt.Errorf("open %s: %w", src, err)
	}
	defer func() { err = errors.Join(err, from.Close()) }()

	c, staging := &conversion{opts: opts, from: from}, dst+stagingSuffix
	// Opening the copy anew for each step makes verify read what is on disk.
	for _, step := range []func(context.Context, target) error{c.copy, c.verify} {
		to, err := write(ctx, staging, opts)
		if err != nil {
			return c.report, fmt.Errorf("open %s: %w", staging, err)
		}
		err = errors.Join(step(ctx, to), to.Close())
		if errors.Is(err, errMismatch) {
			return c.report, fmt.Errorf("%w; if the source changed between runs, delete %s and start again", err, staging)
		}
		if err != nil {
			// After a cancellation, every open cursor repeats it.
			return c.report, fmt.Errorf("%w; the work so far is kept in %s, and the same command resumes it", cmp.Or(context.Cause(ctx), err), staging)
		}
	}
	if err := os.Rename(staging, dst); err != nil {
		return c.report, err
	}
	return c.report, vfs.OS().SyncDir(context.WithoutCancel(ctx), filepath.Dir(dst))
}

func (c *conversion) copy(ctx context.Context, to target) (err error) {
	var start []byte
	if start, c.report.Resumed, err = to.lastKey(ctx); err != nil {
		return err
	}
	if c.report.Resumed {
		start = append(bytes.Clone(start), 0)
	}
	entries, err := c.from.seek(ctx, start)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, entries.Close()) }()

	e, err := entries.next()
	for err == nil && e != nil {
		chunkEnd := c.report.Copied.Bytes + cmp.Or(c.opts.chunkBytes, defaultChunkBytes)
		err = to.load(ctx, func(put func(*entry) error) (err error) {
			for err == nil && e != nil && c.report.Copied.Bytes < chunkEnd {
				if err := put(e); err != nil {
					return fmt.Errorf("key %.64q: %w", e.key, err)
				}
				if err := c.advance(ctx, &c.report.Copied, e); err != nil {
					return err
				}
				e, err = entries.next()
			}
			return err
		})
	}
	return err
}

// advance counts e, and is where a run notices that it was cancelled.
func (c *conversion) advance(ctx context.Context, count *Count, e *entry) error {
	count.add(e)
	if c.opts.Progress != nil {
		c.opts.Progress(c.report)
	}
	return context.Cause(ctx)
}
