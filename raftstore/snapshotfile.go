package raftstore

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
)

const (
	// footerBytes covers the description's length and checksum, and the stamp.
	footerBytes = 4 + 8 + stampBytes

	// maxDescriptionBytes has room for thousands of members, and bounds what a damaged length can ask for.
	maxDescriptionBytes = 1 << 20

	// readAheadBytes keeps a few requests in flight, which is enough to use the volume's bandwidth.
	readAheadBytes = 4 * vfs.MaxRequestBytes
)

// description follows the snapshot in its file.
type description struct {
	Meta     raft.SnapshotMeta
	Checksum uint64
}

func writeDescription(w io.Writer, about description) error {
	text, err := json.Marshal(about)
	if err != nil {
		return err
	}
	footer := binary.BigEndian.AppendUint32(nil, uint32(len(text)))
	footer = binary.BigEndian.AppendUint64(footer, xxhash.Sum64(text))
	_, err = w.Write(slices.Concat(text, footer, fileFormat.stamp()))
	return err
}

func readDescription(file vfs.File) (description, error) {
	errDamaged := fmt.Errorf("the snapshot's description is damaged: %w", db.ErrCorrupt)
	size, err := file.Size(background)
	if err != nil {
		return description{}, err
	}
	if size < footerBytes {
		return description{}, errDamaged
	}
	footer, err := vfs.ReadRange(background, file, size-footerBytes, footerBytes)
	if err != nil {
		return description{}, err
	}
	defer footer.Release()
	if err := fileFormat.check([stampBytes]byte(footer.Bytes[footerBytes-stampBytes:])); err != nil {
		return description{}, err
	}
	textBytes := int64(binary.BigEndian.Uint32(footer.Bytes))
	start := size - footerBytes - textBytes
	if start < 0 || textBytes > maxDescriptionBytes {
		return description{}, errDamaged
	}
	text, err := vfs.ReadRange(background, file, start, int(textBytes))
	if err != nil {
		return description{}, err
	}
	defer text.Release()
	var about description
	if xxhash.Sum64(text.Bytes) != binary.BigEndian.Uint64(footer.Bytes[4:]) {
		return description{}, errDamaged
	}
	if err := json.Unmarshal(text.Bytes, &about); err != nil || about.Meta.Size != start {
		return description{}, errDamaged
	}
	return about, nil
}

// snapshotReader reads the snapshot in a file. It withholds the last bytes of a
// damaged one, so that no follower receives it whole.
type snapshotReader struct {
	file   vfs.File
	path   string
	about  description
	digest *xxhash.Digest
	offset int64
	ahead  bytes.Buffer
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	if r.ahead.Len() == 0 {
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	return r.ahead.Read(p)
}

func (r *snapshotReader) fill() error {
	if n := min(readAheadBytes, r.about.Meta.Size-r.offset); n > 0 {
		chunk, err := vfs.ReadRange(background, r.file, r.offset, int(n))
		if err != nil {
			return err
		}
		defer chunk.Release()
		r.offset += n
		_, _ = io.MultiWriter(&r.ahead, r.digest).Write(chunk.Bytes) // neither can fail
	}
	if r.offset == r.about.Meta.Size && r.digest.Sum64() != r.about.Checksum {
		r.ahead.Reset()
		return fmt.Errorf("%s: snapshot checksum mismatch: %w", r.path, db.ErrCorrupt)
	}
	return nil
}

func (r *snapshotReader) Close() error { return r.file.Close() }
