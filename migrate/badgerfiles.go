package migrate

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2/z"
	"google.golang.org/protobuf/proto"
)

// linkBadgerFiles fills links with symbolic links to what Badger needs of the store in dir,
// less the value log. It refuses files that would make Badger end the process.
func linkBadgerFiles(dir, links string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".mem" { // a memtable's log, which Close removes
			return errors.New("the store is open, or was not closed cleanly; stop the program that owns it, or open and close the store once with that program")
		}
		if err := os.Symlink(filepath.Join(dir, entry.Name()), filepath.Join(links, entry.Name())); err != nil {
			return err
		}
	}
	return checkBadgerTables(dir)
}

// checkBadgerTables checks the index of each table that the manifest lists. Badger
// reads them on goroutines of its own, where nothing can recover from its panics.
func checkBadgerTables(dir string) error {
	f, err := os.Open(filepath.Join(dir, badger.ManifestFilename))
	if err != nil {
		return err
	}
	manifest, _, err := badger.ReplayManifestFile(f, 0, badger.Options{})
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	for id := range manifest.Tables {
		path := table.NewFilename(id, dir)
		if err := checkBadgerTable(path); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// checkBadgerTable reads the end of a table: the index, its length, its checksum, and that one's length.
func checkBadgerTable(path string) (err error) {
	file, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, z.Munmap(file.Data), file.Fd.Close()) }()

	errDamaged := errors.New("the table's index is cut short or fails its checksum")
	rest, encodedChecksum, ok := cutSizedSuffix(file.Data)
	if !ok {
		return errDamaged
	}
	_, index, ok := cutSizedSuffix(rest)
	if !ok || len(index) == 0 {
		return errDamaged
	}
	var checksum pb.Checksum
	if err := proto.Unmarshal(encodedChecksum, &checksum); err != nil {
		return errDamaged
	}
	if _, known := pb.Checksum_Algorithm_name[int32(checksum.Algo)]; !known || y.VerifyChecksum(index, &checksum) != nil {
		return errDamaged
	}
	return nil
}

// cutSizedSuffix splits b, which ends with a field and then that field's 4-byte length.
func cutSizedSuffix(b []byte) (before, field []byte, ok bool) {
	const lengthBytes = 4
	end := int64(len(b)) - lengthBytes
	if end < 0 {
		return nil, nil, false
	}
	start := end - int64(binary.BigEndian.Uint32(b[end:]))
	if start < 0 {
		return nil, nil, false
	}
	return b[:start], b[start:end], true
}
