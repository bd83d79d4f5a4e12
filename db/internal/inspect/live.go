package inspect

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"

	"github.com/sluice/sluice/db/internal/manifest"
	"github.com/sluice/sluice/db/internal/recovery"
	"github.com/sluice/sluice/db/internal/tree"
	"github.com/sluice/sluice/internal/wire"
)

// CheckOpen is Check for a store that is open, whose tables v the caller holds. It opens each
// file again by name, as the next Open would. withLog is for a read-only store: a log
// that is being written cannot be told from a damaged one.
func CheckOpen(ctx context.Context, t *tree.Tree, v *tree.Version, withLog bool) (Totals, []Problem, error) {
	s := &store{
		Config:   recovery.Config{Volumes: t.Volumes, Env: t.Env, Log: slog.New(slog.DiscardHandler)},
		manifest: v.Manifest.Clone(),
		matched:  true,
	}
	if !withLog {
		s.manifest.Logs = nil
	}
	if err := s.verifyManifestFile(ctx); err != nil {
		return Totals{}, s.problems, err
	}
	if err := s.verifyMarkers(ctx); err != nil {
		return Totals{}, s.problems, err
	}
	if err := s.list(ctx); err != nil {
		return Totals{}, s.problems, err
	}
	s.leaveOutForeign()
	s.locate()
	totals, err := s.verifyFiles(ctx)
	return totals, s.problems, err
}

// verifyManifestFile checks the manifest on the disk, which is s.manifest or a later one.
func (s *store) verifyManifestFile(ctx context.Context) error {
	home := s.Volumes.Home
	path := s.manifestPath()
	saved, err := manifest.Load(ctx, home.FS, home.Dir)
	damage, damaged := asDamage(err, path)
	switch {
	case damaged:
	case errors.Is(err, fs.ErrNotExist):
		damage = wire.Damage{File: path, Detail: "manifest is missing"}
	case err != nil:
		return err
	case saved.StoreID != s.manifest.StoreID:
		damage = wire.Damage{File: path, Detail: "the manifest is another store's"}
	case saved.FlushedSeq < s.manifest.FlushedSeq:
		damage = wire.Damage{File: path, Detail: "the manifest is older than the one that the store last saved"}
	default:
		return nil
	}
	damage.Detail += "; take a checkpoint or a backup before the store is closed"
	s.report(damage, allKeys, true)
	return nil
}

func (s *store) verifyMarkers(ctx context.Context) error {
	for _, v := range s.Volumes.All {
		if v.ID == manifest.HomeVolume {
			continue
		}
		err := recovery.VerifyMarker(ctx, v)
		if damage, damaged := asDamage(err, v.Dir); damaged {
			s.report(damage, allKeys, false)
		} else if err != nil {
			return err
		}
	}
	return nil
}
