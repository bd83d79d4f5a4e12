package backup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs/memfs"
	"github.com/sluice/sluice/wal"
)

var sample = Catalog{1, 2, &manifest.Manifest{StoreID: 1, Logs: []wal.File{{Num: 3, Bytes: 3}}}}

func TestNewerFormatIsNotDamage(t *testing.T) {
	data := wire.Seal(wire.AppendInts([]byte(catalogMagic), formatVersion+1), 0, 0)
	if _, err := decodeCatalog("catalog", data); !errors.Is(err, wire.ErrNewerFormat) {
		t.Fatal(err)
	}
}

// FuzzCatalog seals its input, to get past the checksum.
func FuzzCatalog(f *testing.F) {
	for _, c := range []Catalog{sample, {storeID: 1}} {
		body, _ := wire.Unseal(c.Encode(), 0)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		c, err := decodeCatalog("catalog", wire.Seal(bytes.Clone(body), 0, 0))
		if err != nil {
			return
		}
		if again, err := decodeCatalog("catalog", c.Encode()); err != nil || !bytes.Equal(again.Encode(), c.Encode()) {
			t.Fatalf("%+v does not survive encoding: %v", c, err)
		}
	})
}

func FuzzRestoreStream(f *testing.F) {
	encoded := sample.Encode()
	stream := append(binary.LittleEndian.AppendUint64([]byte(streamMagic), uint64(len(encoded))), encoded...)
	stream = binary.LittleEndian.AppendUint64(append(stream, "log"...), xxhash.Sum64String("log")^sample.logID)
	if err := RestoreStream(f.Context(), memfs.New(), bytes.NewReader(stream), "/store"); err != nil {
		f.Fatal("a stream as the package comment draws it:", err)
	}
	f.Add(stream)
	f.Add(stream[:len(stream)-1])
	f.Fuzz(func(t *testing.T, stream []byte) {
		disk := memfs.New()
		err := RestoreStream(t.Context(), disk, bytes.NewReader(stream), "/store")
		if err != nil && !errors.Is(err, wire.ErrCorrupt) && !errors.Is(err, wire.ErrNewerFormat) {
			t.Fatal(err)
		}
		if left, _ := disk.List(t.Context(), "/store"); (err == nil) != (len(left) > 0) {
			t.Fatalf("error %v, and files %v", err, left)
		}
	})
}
