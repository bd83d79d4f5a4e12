package recovery

import (
	"bytes"
	"errors"
	"testing"

	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func FuzzReadMarker(f *testing.F) {
	const storeID = 7
	f.Add(wire.AppendInts([]byte(markerMagic), markerVersion, storeID, 9))
	f.Add(wire.AppendInts([]byte(markerMagic), markerVersion, storeID))
	f.Fuzz(func(t *testing.T, body []byte) {
		v := &volume.Volume{Dir: "/", FS: memfs.New()}
		if err := vfs.WriteFile(t.Context(), v.FS, "/"+volume.MarkerName, wire.Seal(bytes.Clone(body), 0, 0)); err != nil {
			t.Fatal(err)
		}
		_, err := readMarker(t.Context(), v, storeID)
		const fields = 3
		if err == nil && len(body) < len(markerMagic)+fields {
			t.Errorf("%q was taken for a whole marker", body)
		}
		if err != nil && !errors.Is(err, wire.ErrCorrupt) && !errors.Is(err, wire.ErrNewerFormat) && !errors.Is(err, ErrNoStore) {
			t.Errorf("an error of no known kind: %v", err)
		}
	})
}
