package db

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/sluice/sluice/db/internal/backup"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/vfs"
)

// An Image is a backup that has not been copied anywhere yet: a catalog, and pieces to be
// read in any order. Package backups is built on it; use it to keep backups in a place of your own.
// It is safe for concurrent use.
type Image interface {
	// Dir returns the directory of the store.
	Dir() string
	Catalog() *Catalog
	// WritePiece writes one of the catalog's pieces to w, as background I/O. Damage to the
	// store gives ErrCorrupt. After an error, throw away what w got.
	WritePiece(ctx context.Context, name string, w io.Writer) error
	// Close lets the store remove the tables that merges have replaced. It may be called again.
	Close() error
}

// Image returns an image of every earlier write. It costs a flush. Until the image is
// closed, the store keeps its tables on the disk.
func (d *DB) Image(ctx context.Context) (Image, error) {
	tables, err := d.pinAllWrites(ctx)
	if err != nil {
		return nil, err
	}
	files := backup.Capture(d.tree, tables, d.writes == nil)
	if err := files.VerifyLog(inBackground(ctx)); err != nil {
		d.unpin(tables)
		return nil, err
	}
	catalog := files.Catalog()
	return &image{db: d, tables: tables, files: files, catalog: &Catalog{catalog.Pieces(), catalog.Encode()}, users: 1}, nil
}

type image struct {
	db      *DB
	tables  *tree.Version
	files   backup.Image
	catalog *Catalog

	mu     sync.Mutex
	users  int // each running WritePiece, and one until Close
	closed bool
}

func (im *image) Dir() string       { return im.db.tree.Volumes.Home.Dir }
func (im *image) Catalog() *Catalog { return im.catalog }

func (im *image) WritePiece(ctx context.Context, name string, w io.Writer) error {
	if !im.enter() {
		return ErrClosed
	}
	defer im.leave()
	return im.catalog.pieces.Write(inBackground(ctx), im.files, name, w)
}

func (im *image) Close() error {
	im.mu.Lock()
	wasOpen := !im.closed
	im.closed = true
	im.mu.Unlock()
	if wasOpen {
		im.leave()
	}
	return nil
}

func (im *image) enter() bool {
	im.mu.Lock()
	defer im.mu.Unlock()
	if im.closed {
		return false
	}
	im.users++
	return true
}

func (im *image) leave() {
	im.mu.Lock()
	im.users--
	last := im.users == 0
	im.mu.Unlock()
	if last {
		im.db.unpin(im.tables)
	}
}

// A Catalog lists the pieces of one backup, and makes a store of them.
type Catalog struct {
	pieces  backup.Pieces
	encoded []byte
}

// A Piece is a table or a log file, with a checksum. Pieces of one name have the
// same bytes, whichever store or backup they come from, so one copy serves all.
type Piece struct {
	Name  string
	Bytes int64
}

// ParseCatalog reads what Catalog.Bytes returned. Damage gives ErrCorrupt.
func ParseCatalog(data []byte) (*Catalog, error) {
	data = bytes.Clone(data)
	c, err := backup.ParseCatalog("catalog", data)
	if err != nil {
		return nil, err
	}
	return &Catalog{c.Pieces(), data}, nil
}

// Bytes returns the catalog in the form to store. Do not change them.
func (c *Catalog) Bytes() []byte { return c.encoded }

// StoreID returns the id in the names of the store's files. Its checkpoints and restored copies have the same.
func (c *Catalog) StoreID() string { return fmt.Sprintf("%016x", c.pieces.StoreID()) }

// Pieces lists the pieces.
func (c *Catalog) Pieces() []Piece {
	var list []Piece
	for name, size := range c.pieces.All() {
		list = append(list, Piece{name, size})
	}
	return list
}

// VerifyPiece reads the named piece from r. Damage gives ErrCorrupt.
func (c *Catalog) VerifyPiece(name string, r io.Reader) error { return c.pieces.Verify(name, r) }

// Restore is the function Restore for pieces kept anywhere. It runs up to parallel calls of
// fetch at once. Each must give its piece to use, and may call use again if that fails.
//
// A restore that is killed or fails leaves its tables in dir, where Open refuses them, and the next
// one does not fetch them again. Only ErrCorrupt and ErrNoSpace make it remove them.
func (c *Catalog) Restore(ctx context.Context, dir string, opts Options, parallel int, fetch func(piece string, use func(io.Reader) error) error) error {
	return withFS(ctx, dir, opts, func(ctx context.Context, fs vfs.FS) error {
		return c.pieces.Restore(ctx, fs, dir, max(parallel, 1), fetch)
	})
}

// inBackground is for the I/O of backups and checks, which give way to the store's users.
func inBackground(ctx context.Context) context.Context {
	return ratelimit.Unhurried(ratelimit.WithClass(ctx, ratelimit.Compaction))
}
