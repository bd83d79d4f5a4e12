package db_test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestLiveCheckAgreesWithClosed(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 300, 300)
		s.compact()
		s.put(500, 3, 100)
		before := s.db.Stats().Volumes[0].IO.Foreground.ReadBytes
		live, err := s.db.Check(s.ctx)
		s.ok(err)
		if read := s.db.Stats().Volumes[0].IO.Foreground.ReadBytes - before; read != 0 {
			t.Errorf("Check read %d bytes in the foreground", read)
		}
		s.ok(s.db.Close())
		closed, err := db.Check(s.ctx, "/store", s.on(s.disk))
		s.ok(err)
		if !reflect.DeepEqual(live, closed) || live.Entries != 303 {
			t.Errorf("live %+v, closed %+v", live, closed)
		}
		_, err = s.db.Check(s.ctx)
		s.refused(err, db.ErrClosed)
	})
}

// An open store goes on reading from its caches and descriptors, so only Check notices these.
func TestLiveCheckFindsWhatTheNextOpenWould(t *testing.T) {
	flip := func(s *specimen, path string) {
		data, err := vfs.ReadFile(s.ctx, s.disk, path)
		s.ok(err)
		data[10] ^= 1
		s.ok(vfs.WriteFile(s.ctx, s.disk, path, data))
	}
	remove := func(s *specimen, path string) { s.ok(s.disk.Remove(s.ctx, path)) }
	for how, harm := range map[string]func(*specimen, string){"flipped": flip, "removed": remove} {
		for _, part := range []string{".sst", "MANIFEST", "VOLUME"} {
			t.Run(how+part, func(t *testing.T) {
				withSpecimen(t, db.Options{DataVolumes: []db.Volume{{Dir: "/data"}}}, func(s *specimen) {
					s.put(0, 300, 300)
					s.compact()
					files := s.files(s.disk, "/store", part)
					maps.Copy(files, s.files(s.disk, "/data", part))
					path := slices.Sorted(maps.Keys(files))[0]
					harm(s, path)
					report, err := s.db.Check(s.ctx)
					s.refused(err, db.ErrCorrupt)
					if len(report.Problems) != 1 || report.Problems[0].File != path {
						t.Errorf("after harm to %s: %v", path, report.Problems)
					}
				})
			})
		}
	}
}

func TestImageOutlastsMerges(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		s.put(0, 300, 300)
		want := maps.Clone(s.want)
		image, err := s.db.Image(s.ctx)
		s.ok(err)
		s.put(0, 300, 200)
		s.compact()

		catalog, err := db.ParseCatalog(image.Catalog().Bytes())
		s.ok(err)
		s.ok(catalog.Restore(s.ctx, "/new", s.on(s.disk), 2, fetchFrom(s.ctx, image, new(atomic.Int64))))
		s.holds(s.disk, "/new", want)

		s.ok(image.Close())
		s.ok(image.Close())
		s.refused(image.WritePiece(s.ctx, catalog.Pieces()[0].Name, io.Discard), db.ErrClosed)
	})
}

func fetchFrom(ctx context.Context, image db.Image, count *atomic.Int64) func(string, func(io.Reader) error) error {
	return func(piece string, use func(io.Reader) error) error {
		count.Add(1)
		var data bytes.Buffer
		if err := image.WritePiece(ctx, piece, &data); err != nil {
			return err
		}
		return use(&data)
	}
}

func TestRestoreOfPiecesResumesAfterAnyCrash(t *testing.T) {
	withSpecimen(t, db.Options{}, func(s *specimen) {
		for i := range 4 {
			s.put(i*100, 100, 300)
			_, err := s.db.Check(s.ctx) // for its flush
			s.ok(err)
		}
		image, err := s.db.Image(s.ctx)
		s.ok(err)
		defer func() { s.ok(image.Close()) }()
		catalog := image.Catalog()

		var crashed []*memfs.FS
		disk := memfs.New()
		disk.SetHook(func(_ context.Context, op memfs.Op) memfs.Fault {
			if op.Kind.Mutates() && !strings.Contains(op.Path, "MANIFEST") {
				crashed = append(crashed, disk.Clone().AfterKill(), disk.Clone().AfterPowerCut(uint64(len(crashed))))
			}
			return memfs.Fault{}
		})
		s.ok(catalog.Restore(s.ctx, "/new", s.on(disk), 1, fetchFrom(s.ctx, image, new(atomic.Int64))))

		fewest := int64(len(catalog.Pieces()))
		for i, disk := range crashed {
			if _, err := vfs.ReadFile(s.ctx, disk, "/new/MANIFEST"); err != nil {
				var fetched atomic.Int64
				s.ok(catalog.Restore(s.ctx, "/new", s.on(disk), 1, fetchFrom(s.ctx, image, &fetched)))
				fewest = min(fewest, fetched.Load())
				disk = disk.AfterPowerCut(uint64(i))
			}
			s.holds(disk, "/new", s.want)
		}
		if fewest > 0 {
			t.Errorf("even the latest crash cost %d of %d pieces", fewest, len(catalog.Pieces()))
		}
	})
}
