package migrate

import (
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
)

func editBadger(t *testing.T, opts badger.Options, edit func(*badger.DB)) string {
	d, err := badger.Open(opts)
	must(t, err)
	edit(d)
	must(t, d.Close())
	return opts.Dir
}

func concatenate(earlier, later []byte) []byte { return []byte(string(earlier) + string(later)) }

func TestBadgerMergeOperands(t *testing.T) {
	key := []byte("counter")
	for _, c := range []struct {
		steps string // a letter is added, = sets "S", - deletes, and . stops the operator
		want  string // "refused", "absent" or the value
	}{
		{"abc", "refused"}, {"=a", "refused"}, {"ab=", "refused"}, {"ab.c", "refused"},
		{"abc.", "abc"}, {"a", "a"}, {"a.", "a"}, {"ab-c", "c"}, {"ab-", "absent"}, {"==", "S"}, {"ab.=", "S"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			src := editBadger(t, badgerOptions(t), func(d *badger.DB) {
				operator := d.GetMergeOperator(key, concatenate, time.Hour)
				for _, step := range []byte(c.steps) {
					switch step {
					case '=':
						must(t, d.Update(func(txn *badger.Txn) error { return txn.Set(key, []byte("S")) }))
					case '-':
						must(t, d.Update(func(txn *badger.Txn) error { return txn.Delete(key) }))
					case '.':
						operator.Stop()
					default:
						must(t, operator.Add([]byte{step}))
					}
				}
			})
			dst := newPath(t)
			if c.want == "refused" {
				wantRefusal(t, FromBadger, src, dst, `key "counter" has values that a merge operator`)
				return
			}
			_, err := FromBadger(t.Context(), src, dst, small)
			must(t, err)
			got, found := sluiceContents(t, dst)[string(key)]
			if !found {
				got = "absent"
			}
			if got != c.want {
				t.Errorf("the copy holds %q, want %q", got, c.want)
			}
		})
	}
}

// files returns the contents of each file in dir.
func files(t *testing.T, dir string) map[string]string {
	entries, err := os.ReadDir(dir)
	must(t, err)
	contents := map[string]string{}
	for _, entry := range entries {
		b, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		must(t, err)
		contents[entry.Name()] = string(b)
	}
	return contents
}

func TestBadgerSourceIsNeverChanged(t *testing.T) {
	for stray, converts := range map[string]bool{"000099.sst": true, "00099.mem": false} {
		src := makeBadger(t, badgerOptions(t), sample())
		must(t, os.WriteFile(filepath.Join(src, stray), make([]byte, 20), 0o600))
		before := files(t, src)
		if _, err := FromBadger(t.Context(), src, newPath(t), small); (err == nil) != converts {
			t.Errorf("with %s: %v", stray, err)
		}
		if !maps.Equal(files(t, src), before) {
			t.Errorf("with %s, the source changed", stray)
		}
	}
}

func TestBadgerInUseIsRefused(t *testing.T) {
	opts := badgerOptions(t)
	editBadger(t, opts, func(*badger.DB) { wantRefusal(t, FromBadger, opts.Dir, newPath(t), "is open") })
}

func TestBadgerWithManyLevels(t *testing.T) {
	data, dst := sample(), newPath(t)
	src := makeBadger(t, badgerOptions(t).WithMaxLevels(12).WithCompactL0OnClose(true), data)
	_, err := FromBadger(t.Context(), src, dst, small)
	must(t, err)
	if !maps.Equal(sluiceContents(t, dst), data) {
		t.Error("the copy differs")
	}
}

func TestBadgerTableWithADamagedEndIsAnError(t *testing.T) {
	src := makeBadger(t, badgerOptions(t), sample())
	tables, err := filepath.Glob(filepath.Join(src, "*.sst"))
	must(t, err)
	whole, err := os.ReadFile(tables[0])
	must(t, err)
	damaged := [][]byte{nil, whole[:3], whole[:len(whole)/2], whole[:len(whole)-1]}
	checksumBytes := int(binary.BigEndian.Uint32(whole[len(whole)-4:]))
	for fromEnd := 1; fromEnd <= 4+checksumBytes+4+2; fromEnd++ {
		b := []byte(string(whole))
		b[len(b)-fromEnd] ^= 0x41
		damaged = append(damaged, b)
	}
	for i, b := range damaged {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			must(t, os.WriteFile(tables[0], b, 0o600))
			wantRefusal(t, FromBadger, src, newPath(t), tables[0])
		})
	}
}

func FuzzCheckBadgerTable(f *testing.F) {
	f.Add([]byte("index\x00\x00\x00\x05\x10\x01\x00\x00\x00\x02"))
	f.Fuzz(func(t *testing.T, b []byte) {
		path := filepath.Join(t.TempDir(), "000001.sst")
		must(t, os.WriteFile(path, b, 0o600))
		if checkBadgerTable(path) == nil && len(b) <= 8 {
			t.Errorf("%x passes for a table", b)
		}
	})
}
