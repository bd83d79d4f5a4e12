package db_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

func TestUnsortedIngestOfMoreRunsThanTheTreeTakes(t *testing.T) {
	rig.Run(t, db.Options{MemoryBytes: rig.MiB}, func(s *rig.Store) {
		s.Fill(0, 100, rig.KiB)
		random := rand.New(rand.NewPCG(1, 1))
		s.Must(s.Ingest(s.Ctx, db.IngestOptions{Unsorted: true}, func(in *db.Ingester) (err error) {
			for i := 0; i < 30_000 && err == nil; i++ { // over a hundred buffers, and many writes to each key
				key, value := rig.Key(random.IntN(5000)), s.NewValue(rig.KiB)
				s.Want[string(key)], err = value, in.Put(key, value)
			}
			return err
		}))
		s.Verify()
		s.CutPower()
		s.Open()
		s.Verify()
	})
}

func TestSnapshotTakenWhileARangeDeleteIsSaved(t *testing.T) {
	for name, replace := range map[string]func(*rig.Store) error{
		"ingest": func(s *rig.Store) error {
			return s.Ingest(s.Ctx, db.IngestOptions{Replace: &db.Range{}}, func(in *db.Ingester) error { return in.Put([]byte("new"), nil) })
		},
		"large batch": func(s *rig.Store) error {
			b := s.Batch(1000, 1500, rig.KiB)
			b.DeleteRange(nil, rig.Key(1000))
			return s.Apply(s.Ctx, b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
				s.Fill(0, 100, rig.KiB)
				s.CompactAll()
				s.Settle()
				var snapshot *db.Snapshot
				s.Hook(func(op memfs.Op) (f memfs.Fault) {
					if snapshot == nil && strings.Contains(op.Path, "MANIFEST") {
						snapshot, _ = s.Snapshot()
					}
					return f
				})
				s.Must(replace(s))
				s.Settle()
				found, err := snapshot.Has(s.Ctx, rig.Key(7))
				s.Expect(found, "the snapshot lost a key: %v", err)
				s.Must(snapshot.Close())
			})
		})
	}
}
