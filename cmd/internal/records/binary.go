package records

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	binaryMagic   = "\x89SLUICE\n"
	binaryVersion = 1

	// A block ends with the record that takes it past blockBytes: small enough
	// to stay in the processor's cache between the checksum and the decoding.
	blockBytes    = 64 << 10
	maxBlockBytes = blockBytes + maxRecordBytes

	permanent, expiring = 0, 1 // the first byte of a deadline
	timeBytes           = 8 + 4
)

var (
	errNotBinary = errors.New("not a binary export of Sluice")
	errTruncated = errors.New("the file is cut short")
	errDamaged   = errors.New("the file is damaged")

	little = binary.LittleEndian
)

// binaryWriter relies on bufio.Writer to repeat its first error.
type binaryWriter struct {
	out   *bufio.Writer
	sum   *xxhash.Digest
	block []byte
}

func newBinaryWriter(out *bufio.Writer) *binaryWriter {
	w := &binaryWriter{out: out, sum: xxhash.New()}
	w.writeSummed(little.AppendUint32([]byte(binaryMagic), binaryVersion))
	return w
}

func (w *binaryWriter) Write(rec Record) error {
	w.block = appendRecord(w.block, rec)
	if len(w.block) < blockBytes {
		return nil
	}
	return w.endBlock()
}

func (w *binaryWriter) Finish() error {
	if len(w.block) > 0 {
		_ = w.endBlock()
	}
	_ = w.endBlock()
	return w.out.Flush()
}

func (w *binaryWriter) endBlock() error {
	w.writeSummed(little.AppendUint32(nil, uint32(len(w.block))))
	w.writeSummed(w.block)
	w.block = w.block[:0]
	return binary.Write(w.out, little, w.sum.Sum64())
}

func (w *binaryWriter) writeSummed(b []byte) {
	_, _ = w.sum.Write(b)
	_, _ = w.out.Write(b)
}

func appendRecord(b []byte, rec Record) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(rec.Key))), rec.Key...)
	b = append(binary.AppendUvarint(b, uint64(len(rec.Value))), rec.Value...)
	if rec.Deadline.IsZero() {
		return append(b, permanent)
	}
	b = little.AppendUint64(append(b, expiring), uint64(rec.Deadline.Unix()))
	return little.AppendUint32(b, uint32(rec.Deadline.Nanosecond()))
}

func readBinary(in *bufio.Reader, put func(Record) error) error {
	r := blockReader{in: in, sum: xxhash.New()}
	if err := r.readHeader(); err != nil {
		return err
	}
	for {
		start := r.offset
		block, err := r.next()
		if err == nil {
			err = decodeBlock(block, put)
		}
		if err != nil {
			return fmt.Errorf("block at byte %d: %w", start, err)
		}
		if len(block) == 0 {
			return r.wantEnd()
		}
	}
}

type blockReader struct {
	in     *bufio.Reader
	sum    *xxhash.Digest
	offset int64
	block  bytes.Buffer
}

func (r *blockReader) readHeader() error {
	if magic, _ := r.in.Peek(len(binaryMagic)); string(magic) != binaryMagic {
		return errNotBinary
	}
	var header [len(binaryMagic) + 4]byte
	if err := r.read(header[:]); err != nil {
		return err
	}
	_, _ = r.sum.Write(header[:])
	if version := little.Uint32(header[len(binaryMagic):]); version != binaryVersion {
		return fmt.Errorf("the export has format version %d, and this sluice reads only version %d", version, binaryVersion)
	}
	return nil
}

// next returns a verified block's records, which are valid until the next call.
func (r *blockReader) next() ([]byte, error) {
	var length [4]byte
	if err := r.read(length[:]); err != nil {
		return nil, err
	}
	n := int64(little.Uint32(length[:]))
	if n > maxBlockBytes {
		return nil, fmt.Errorf("%w: impossible length", errDamaged)
	}
	// The buffer grows as bytes arrive, so a damaged length allocates little.
	r.block.Reset()
	if _, err := io.CopyN(&r.block, r.in, n); err != nil {
		return nil, nameTruncation(err)
	}
	r.offset += n
	var checksum [8]byte
	if err := r.read(checksum[:]); err != nil {
		return nil, err
	}
	_, _ = r.sum.Write(length[:])
	_, _ = r.sum.Write(r.block.Bytes())
	if little.Uint64(checksum[:]) != r.sum.Sum64() {
		return nil, fmt.Errorf("%w: checksum mismatch", errDamaged)
	}
	return r.block.Bytes(), nil
}

func (r *blockReader) read(b []byte) error {
	n, err := io.ReadFull(r.in, b)
	r.offset += int64(n)
	return nameTruncation(err)
}

func (r *blockReader) wantEnd() error {
	switch _, err := r.in.ReadByte(); err {
	case io.EOF:
		return nil
	case nil:
		return fmt.Errorf("byte %d: more data follows the end of the export", r.offset)
	default:
		return err
	}
}

func nameTruncation(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errTruncated
	}
	return err
}

func decodeBlock(b []byte, put func(Record) error) error {
	for len(b) > 0 {
		rec, rest, ok := cutRecord(b)
		if !ok {
			return fmt.Errorf("%w: malformed record", errDamaged)
		}
		if err := put(rec); err != nil {
			return err
		}
		b = rest
	}
	return nil
}

func cutRecord(b []byte) (rec Record, rest []byte, ok bool) {
	if rec.Key, b, ok = cutBytes(b); !ok {
		return rec, nil, false
	}
	if rec.Value, b, ok = cutBytes(b); !ok {
		return rec, nil, false
	}
	switch {
	case len(b) > 0 && b[0] == permanent:
		return rec, b[1:], true
	case len(b) > timeBytes && b[0] == expiring:
		rec.Deadline = time.Unix(int64(little.Uint64(b[1:])), int64(little.Uint32(b[9:])))
		return rec, b[1+timeBytes:], true
	}
	return rec, nil, false
}

func cutBytes(b []byte) (field, rest []byte, ok bool) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length > uint64(len(b)-n) {
		return nil, nil, false
	}
	end := n + int(length)
	return b[n:end:end], b[end:], true
}
