package db_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/tests/scenario/rig"
	"github.com/sluice/sluice/vfs/memfs"
)

// registers holds, for each key, the number of the write that set it, or 0.
type registers [8]uint64

// access is one atomic step: it saw some registers, and then changed some.
type access struct{ saw, set map[int]uint64 }

var registersModel = porcupine.Model{
	Init: func() any { return registers{} },
	Step: func(state, input, _ any) (bool, any) {
		r, a := state.(registers), input.(access)
		for key, value := range a.saw {
			if r[key] != value {
				return false, r
			}
		}
		for key, value := range a.set {
			r[key] = value
		}
		return true, r
	},
}

// randomAccess makes one call, which writes id if it writes a value.
func randomAccess(s *rig.Store, random *rand.Rand, id uint64) (a access, err error) {
	a = access{map[int]uint64{}, map[int]uint64{}}
	key, other := random.IntN(len(registers{})), random.IntN(len(registers{}))
	value := fmt.Appendf(nil, "%d %0200d", id, 0)
	note := func(key int, value []byte) {
		number, _, _ := strings.Cut(string(value), " ")
		a.saw[key], _ = strconv.ParseUint(number, 10, 64) // 0 if absent
	}
	get := func(r db.Reader) error {
		value, err := r.Get(s.Ctx, []byte{byte(key)})
		if note(key, value); err == db.ErrNotFound {
			return nil
		}
		return err
	}
	scan := func(r db.Reader) error {
		for k := key; k < min(key+3, len(registers{})); k++ {
			note(k, nil)
		}
		span := db.Range{Start: []byte{byte(key)}, End: []byte{byte(key + 3)}, Reverse: other%2 == 0}
		return r.Scan(s.Ctx, span, func(k, v []byte) bool { note(int(k[0]), v); return true })
	}
	w := []db.Writer{s.DB, s.NoSync()}[random.IntN(2)]
	switch choice := random.IntN(20); choice {
	case 0, 1:
		a.set[key] = id
		return a, w.Put(s.Ctx, []byte{byte(key)}, value)
	case 2:
		a.set[key] = 0
		return a, w.Delete(s.Ctx, []byte{byte(key)})
	case 3:
		for k := key; k < other; k++ {
			a.set[k] = 0
		}
		return a, w.DeleteRange(s.Ctx, []byte{byte(key)}, []byte{byte(max(other, key))})
	case 4, 5, 6:
		a.set[other] = id
		return a, w.Update(s.Ctx, func(txn *db.Txn) error {
			return errors.Join([]func(db.Reader) error{get, scan}[choice%2](txn), txn.Put([]byte{byte(other)}, value))
		})
	case 10, 11: // it may read a commit that is not durable yet, and must not return before that is
		outcome := []error{nil, errAbandoned}[choice%2]
		if err := w.Update(s.Ctx, func(txn *db.Txn) error { return cmp.Or(scan(txn), outcome) }); err != outcome {
			return a, err
		}
		return a, nil
	case 12, 13: // a hot key
		key, a.set[0] = 0, id
		txn, err := s.Begin(s.Ctx)
		if err != nil {
			return a, err
		}
		defer txn.Discard()
		return a, cmp.Or(get(txn), txn.Put([]byte{0}, value), txn.Commit(s.Ctx))
	case 7, 8:
		return a, scan(s.DB)
	case 9:
		values, err := s.GetMany(s.Ctx, [][]byte{{byte(key)}, {byte(other)}})
		if err == nil {
			note(key, values[0])
			note(other, values[1])
		}
		return a, err
	}
	return a, get(s.DB)
}

func TestLinearizable(t *testing.T) {
	for seed := range uint64(4) {
		var history []porcupine.Operation
		rig.Run(t, db.Options{MemoryBytes: 4 * rig.MiB}, func(s *rig.Store) {
			delays := rand.New(rand.NewPCG(seed, 0))
			s.Hook(func(op memfs.Op) (f memfs.Fault) {
				if op.Kind == memfs.OpRead || op.Kind == memfs.OpWrite {
					f.Delay = time.Duration(delays.IntN(4)) * time.Millisecond
				}
				return f
			})
			stopFlushing := rig.Repeat(1, func(_, round int) {
				if s.Is(s.TryFlush(), nil); round%4 == 0 {
					s.Is(s.Compact(s.Ctx, nil, nil), nil)
				}
				time.Sleep(5 * time.Millisecond)
			})
			var clock atomic.Int64
			var mu sync.Mutex
			var clients sync.WaitGroup
			for client := range 5 {
				clients.Go(func() {
					random := rand.New(rand.NewPCG(seed, uint64(client+1)))
					for range 500 {
						call := clock.Add(1)
						a, err := randomAccess(s, random, uint64(call))
						op := porcupine.Operation{ClientId: client, Input: a, Call: call, Return: clock.Add(1)}
						if err == db.ErrConflict {
							continue
						}
						s.Is(err, nil)
						mu.Lock()
						history = append(history, op)
						mu.Unlock()
						time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
					}
				})
			}
			clients.Wait()
			stopFlushing()
			stats := s.Stats()
			s.Expect(stats.Reads.RecordHits > 0 && stats.Writes.Flushes > 10 && stats.Writes.Merges > 0, "the run missed the cache, flushes or merges: %+v", stats)
		})
		if result := porcupine.CheckOperationsTimeout(registersModel, history, time.Minute); result != porcupine.Ok {
			t.Errorf("seed %d: the history of %d calls is %s", seed, len(history), result)
		}
	}
}
