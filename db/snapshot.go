package db

import "github.com/sluice/sluice/db/internal/view"

// Snapshot is a Reader of the store as it was at one moment, clock included: a key that
// had not expired then does not expire in it. It does not outlive the process.
type Snapshot struct{ reader }

// Snapshot costs no I/O and pins no memtable. Until it is closed, merges keep the versions that it sees.
func (d *DB) Snapshot() (*Snapshot, error) {
	s, err := d.tree.Snapshot()
	if err != nil {
		return nil, err
	}
	return &Snapshot{reader{db: d, source: view.Source{Tree: d.tree, Counters: &d.reads, Snapshot: s}}}, nil
}

// Close releases the snapshot. Its open iterators go on. It may be called again.
func (s *Snapshot) Close() error {
	s.db.tree.ReleaseSnapshot(s.source.Snapshot)
	return nil
}
