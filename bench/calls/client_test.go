package calls

import (
	"testing"
	"time"
)

// idleStore answers every call at once, and does nothing.
type idleStore struct{ store }

func (idleStore) get([]byte) ([]byte, error)                    { return nil, nil }
func (idleStore) scan(span, func(key, value []byte) bool) error { return nil }

// deafStore reads, but drops its writes.
type deafStore struct{ store }

func (deafStore) put(_, _ []byte, _ durability) error { return nil }
func (deafStore) delete([]byte, durability) error     { return nil }

func TestNoCellPassesByDoingNothing(t *testing.T) {
	job := Job{Settings: Settings{Scale: 0.001}, Engine: subject, Store: "state", Dir: t.TempDir(), CellTime: time.Millisecond}
	tr, err := newTrial(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	working := tr.store
	defer func() {
		if err := working.close(); err != nil {
			t.Error(err)
		}
	}()
	for _, c := range []call{tr.plan.filling(), get} {
		if err := tr.measure(c, true); err != nil {
			t.Fatal(err)
		}
	}
	for broken, calls := range map[store][]call{idleStore{working}: {get, shortScan, longScan}, deafStore{working}: {put, deletes[0]}} {
		tr.store = broken
		for _, c := range calls {
			if tr.measure(c, true) == nil {
				t.Errorf("%s passed on %T", c.name, broken)
			}
		}
	}
}
