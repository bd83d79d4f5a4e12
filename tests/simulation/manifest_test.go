package simulation

import (
	"context"
	"math/rand/v2"

	"github.com/sluice/sluice/db"
)

// swellManifest ingests a table whose one key is so long that the manifest must be
// stored in parts. Or it drops those tables, so that the parts go again.
func (c *client) swellManifest(ctx context.Context) error {
	all := db.Prefix([]byte("wide/"))
	if c.rand.IntN(3) == 0 {
		return c.store.DeleteRange(ctx, all.Start, all.End)
	}
	noise := make([]byte, pick(c.rand, 8<<10, 16<<10, 40<<10))
	_, _ = rand.NewChaCha8([32]byte{byte(c.rand.Uint32())}).Read(noise) // it cannot fail
	return c.store.Ingest(ctx, db.IngestOptions{}, func(in *db.Ingester) error {
		return in.Put(append([]byte("wide/"), noise...), nil)
	})
}
