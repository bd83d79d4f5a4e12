package backup

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/wire"
)

const (
	catalogName   = "BACKUP"
	catalogMagic  = "SluiceB\n"
	formatVersion = 1
)

// pieceName matches the name of a piece, whole or not.
var pieceName = regexp.MustCompile(`^[0-9]{6,}-[0-9a-f]{16}\.(sst|wal)-[0-9a-f]{16}(\.tmp)?$`)

// Info says how large a backup is, and how much of it had to be copied.
type Info struct {
	Files, CopiedFiles int
	Bytes, CopiedBytes int64
}

func (i *Info) add(f file, copied bool) {
	i.Files++
	i.Bytes += f.bytes
	if copied {
		i.CopiedFiles++
		i.CopiedBytes += f.bytes
	}
}

// Catalog says what one backup consists of.
type Catalog struct {
	storeID, logID uint64
	manifest       *manifest.Manifest // nil until the first backup is complete
}

// Catalog returns the catalog of a new backup of the image.
func (im Image) Catalog() Catalog { return Catalog{im.manifest.StoreID, rand.Uint64(), im.manifest} }

// StoreID returns the id of the store that was backed up.
func (c Catalog) StoreID() uint64 { return c.storeID }

// Encode returns c as it is stored.
func (c Catalog) Encode() []byte {
	var m []byte
	if c.manifest != nil {
		m = c.manifest.Encode()
	}
	b := wire.AppendInts([]byte(catalogMagic), formatVersion, c.storeID, c.logID)
	return wire.Seal(wire.AppendBytes(b, m), 0, 0)
}

// ParseCatalog decodes the catalog of a complete backup. Errors call it name.
func ParseCatalog(name string, data []byte) (Catalog, error) {
	c, err := decodeCatalog(name, data)
	if err == nil && c.manifest == nil {
		return Catalog{}, damaged(name, "it has no manifest")
	}
	return c, err
}

func decodeCatalog(name string, data []byte) (Catalog, error) {
	d, err := wire.OpenFile(name, data, catalogMagic, formatVersion)
	if damage, ok := errors.AsType[*wire.Damage](err); ok {
		return Catalog{}, damaged(name, damage.Detail)
	} else if err != nil {
		return Catalog{}, err
	}
	c := Catalog{storeID: d.Uint(), logID: d.Uint()}
	m := d.Bytes()
	if d.Failed {
		return Catalog{}, damaged(name, "malformed catalog")
	}
	if len(m) > 0 {
		c.manifest, err = manifest.Decode(name, m)
	}
	return c, err
}

func (c Catalog) idOf(f file) uint64 {
	if f.table == nil {
		return c.logID
	}
	return f.table.ID
}

func (c Catalog) nameOf(f file) string { return fmt.Sprintf("%s-%016x", f.name, c.idOf(f)) }

func (im Image) writePiece(ctx context.Context, c Catalog, f file, w io.Writer) error {
	sum := xxhash.New()
	if err := im.copy(ctx, f, io.MultiWriter(sum, w)); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum64()^c.idOf(f))
}

// readPiece copies a piece's file to w. After an error, w must be thrown away.
func (c Catalog) readPiece(name string, f file, r io.Reader, w io.Writer) error {
	sum, stored := xxhash.New(), uint64(0)
	_, err := io.CopyN(io.MultiWriter(sum, w), r, f.bytes)
	if err == nil {
		err = binary.Read(r, binary.LittleEndian, &stored)
	}
	if err == nil && stored != sum.Sum64()^c.idOf(f) {
		return damaged(name, "checksum mismatch")
	}
	return cutShort(name, err)
}

// cutShort makes an early end of input into damage.
func cutShort(name string, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return damaged(name, "cut short")
	}
	return err
}

// damage is to a backup, so it does not send the user to check a store, as a wire.Damage does.
type damage struct{ name, detail string }

func damaged(name, detail string) error { return damage{name, detail} }

func (d damage) Error() string        { return fmt.Sprintf("backup is damaged: %s: %s", d.name, d.detail) }
func (d damage) Is(target error) bool { return target == wire.ErrCorrupt }
