package recovery

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/sluice/sluice/db/internal/volume"
	"github.com/sluice/sluice/internal/wire"
)

// VerifyMarker returns damage unless the next Open would know v, a further volume of an open store.
func VerifyMarker(ctx context.Context, v *volume.Volume) error {
	id, err := readMarker(ctx, v, v.StoreID)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, ErrNoStore):
	case err != nil:
		return err
	case id == v.ID:
		return nil
	}
	return &wire.Damage{File: filepath.Join(v.Dir, volume.MarkerName), Detail: "volumesPresent: the marker is missing, or is another volume's"}
}
