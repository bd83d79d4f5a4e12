package backup

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/sluice/sluice/vfs"
)

const (
	streamMagic = "SluiceS\n"
	streamName  = "stream" // for messages
	// maxCatalogBytes is far beyond any manifest. It keeps a damaged length from making the whole stream a catalog.
	maxCatalogBytes = 256 << 20
)

type streamHeader struct {
	Magic        [len(streamMagic)]byte
	CatalogBytes uint64
}

// Stream writes a whole backup to w.
func (im Image) Stream(ctx context.Context, w io.Writer) (info Info, err error) {
	if err := im.VerifyLog(ctx); err != nil {
		return info, err
	}
	c := im.Catalog()
	encoded := c.Encode()
	header := binary.LittleEndian.AppendUint64([]byte(streamMagic), uint64(len(encoded)))
	out := bufio.NewWriterSize(w, vfs.MaxRequestBytes)
	if _, err := out.Write(append(header, encoded...)); err != nil {
		return info, err
	}
	for _, f := range filesOf(c.manifest) {
		if err := im.writePiece(ctx, c, f, out); err != nil {
			return info, err
		}
		info.add(f, true)
	}
	return info, out.Flush()
}

// RestoreStream builds a store in dir from what Stream wrote, and reads no further.
func RestoreStream(ctx context.Context, fsys vfs.FS, r io.Reader, dir string) error {
	var header streamHeader
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return cutShort(streamName, err)
	}
	if string(header.Magic[:]) != streamMagic || header.CatalogBytes > maxCatalogBytes {
		return damaged(streamName, "not a Sluice backup, or its header is damaged")
	}
	var encoded bytes.Buffer
	if _, err := io.CopyN(&encoded, r, int64(header.CatalogBytes)); err != nil {
		return cutShort(streamName, err)
	}
	c, err := ParseCatalog(streamName, encoded.Bytes())
	if err != nil {
		return err
	}
	return c.restore(ctx, fsys, dir, 1, func(f file, w io.Writer) error { return c.readPiece(f.name+" in the "+streamName, f, r, w) })
}
