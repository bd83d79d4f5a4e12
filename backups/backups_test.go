package backups

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/vfs/memfs"
)

// site is a store and a destination, on virtual time.
type site struct {
	*testing.T
	disk    *memfs.FS
	image   db.Image // the latest
	storage *storage
	dest    *Destination
}

func withSite(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{T: t, disk: memfs.New(), storage: newStorage()}
		s.dest = s.storage.via(direct)
		test(t, s)
	})
}

// hourly backs up the store in dir once an hour, a step further each time.
func (s *site) hourly(dir string, count int) (made []Result) {
	for range count {
		time.Sleep(time.Hour)
		s.image = nextImage(s, s.disk, dir)
		result, err := s.dest.Upload(s.Context(), s.image, Options{})
		must(s, err)
		made = append(made, result)
	}
	return made
}

func (s *site) wantError(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("got %v, want %v", err, want)
	}
}

func TestHistory(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		_, err := s.dest.Latest(s.Context(), "", time.Time{})
		s.wantError(err, db.ErrNoStore)
		made := s.hourly("/store", 6)
		for i, b := range made {
			wantVersion(t, s.dest, b.Name, i+1)
			for _, at := range []time.Time{b.Time, b.Time.Add(59 * time.Minute)} {
				if got, err := s.dest.Latest(s.Context(), "", at); err != nil || got != b.Backup {
					t.Errorf("at %v: got %+v, %v; want %+v", at, got, err, b.Backup)
				}
			}
		}
		_, err = s.dest.Latest(s.Context(), "", made[0].Time.Add(-1))
		s.wantError(err, db.ErrNoStore)
		s.wantError(s.dest.Verify(s.Context(), "../"+made[0].Name, Options{}), db.ErrNoStore)
		s.wantError(s.dest.Restore(s.Context(), made[0].Name, "/store", optionsOn(s.disk), Options{}), fs.ErrExist)

		again, err := s.dest.Upload(s.Context(), s.image, Options{})
		if err != nil || again.CopiedBytes != 0 || again.Bytes == 0 {
			t.Errorf("with nothing new: %+v, %v", again, err)
		}
	})
}

func TestPolicy(t *testing.T) {
	for _, c := range []struct {
		policy Policy
		left   int
	}{
		{Policy{}, 6},
		{Policy{Keep: 2}, 2},
		{Policy{Keep: 9}, 6},
		{Policy{OlderThan: 150 * time.Minute}, 3},
		{Policy{Keep: 4, OlderThan: 150 * time.Minute}, 4},
		{Policy{Keep: 1, OlderThan: 150 * time.Minute}, 3},
		{Policy{OlderThan: time.Nanosecond}, 1},
	} {
		withSite(t, func(t *testing.T, s *site) {
			made := s.hourly("/store", 6)
			time.Sleep(time.Minute)
			pruned, err := s.dest.Prune(s.Context(), c.policy)
			must(t, err)
			list := wantAllWhole(t, s.dest)
			if len(list) != c.left || list[0] != made[6-c.left].Backup || len(pruned.Backups) != 6-c.left {
				t.Errorf("%+v left %v", c.policy, list)
			}
			s.wantNoGarbage()
		})
	}
}

// wantNoGarbage requires the destination to hold only complete records and the pieces that they need.
func (s *site) wantNoGarbage() {
	s.Helper()
	needed := []string{completeFolder}
	must(s, s.dest.eachRecord(s.Context(), completeFolder, func(_ string, r record, _ error) {
		for _, p := range r.catalog.Pieces() {
			needed = append(needed, piecesFolder+p.Name, condemnedFolder+p.Name)
		}
	}))
	for _, key := range s.storage.keys("") {
		if !slices.ContainsFunc(needed, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			s.Errorf("%s is left over", key)
		}
	}
}

func TestACheckpointAndItsSourceDoNotMix(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		s.hourly("/store", 1)
		source := openOn(s, s.disk, "/store")
		must(t, source.Checkpoint(s.Context(), "/checkpoint"))
		must(t, source.Close())
		nextImage(s, s.disk, "/checkpoint") // so that the two give the same file numbers to different tables
		ofSource, ofCheckpoint := s.hourly("/store", 1)[0], s.hourly("/checkpoint", 1)[0]
		wantVersion(t, s.dest, ofSource.Name, 2)
		wantVersion(t, s.dest, ofCheckpoint.Name, 3)
		if ofCheckpoint.CopiedFiles == ofCheckpoint.Files {
			t.Error("the table that they share was uploaded twice")
		}

		s.hourly("/checkpoint", 3)
		_, err := s.dest.Prune(s.Context(), Policy{Keep: 1})
		must(t, err)
		_, err = s.dest.Latest(s.Context(), "", time.Time{})
		s.wantError(err, ErrAmbiguous)
		for source, version := range map[string]int{"/store": 2, "/checkpoint": 6} {
			latest, err := s.dest.Latest(s.Context(), source, time.Time{})
			must(t, err)
			wantVersion(t, s.dest, latest.Name, version)
		}

		// Another store at the same path, as on another machine.
		s.disk = memfs.New()
		other := s.hourly("/store", 1)[0]
		_, err = s.dest.Latest(s.Context(), "/store", time.Time{})
		s.wantError(err, ErrAmbiguous)
		if latest, err := s.dest.Latest(s.Context(), other.StoreID, time.Time{}); err != nil || latest != other.Backup {
			t.Errorf("by id: %+v, %v", latest, err)
		}
	})
}

func TestBackupOfAStoreThatCrashed(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		store := openOn(s, s.disk, "/store")
		advance(s, store)
		advance(s, store)
		opts := optionsOn(s.disk.Clone().AfterKill())
		opts.ReadOnly = true
		crashed, err := db.Open(s.Context(), "/store", opts)
		must(t, err)
		defer func() { must(t, crashed.Close()) }()
		made, err := s.dest.Backup(s.Context(), crashed, Options{})
		must(t, err)
		wantVersion(t, s.dest, made.Name, 2)
	})
}

func TestBackupAndRestoreResume(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		for range 3 {
			s.image = nextImage(s, s.disk, "/store")
		}
		var moved atomic.Int64
		onlyPieces := func(verb string, allowed int64) *Destination {
			moved.Store(0)
			return s.storage.via(func(v, key string, apply func()) error {
				if v == verb && strings.HasPrefix(key, piecesFolder) && moved.Add(1) > allowed {
					return errNetwork
				}
				return direct(v, key, apply)
			})
		}
		_, err := onlyPieces("put", 2).Upload(s.Context(), s.image, Options{Parallel: 1})
		s.wantError(err, errNetwork)
		_, err = s.dest.Prune(s.Context(), Policy{Keep: 1})
		must(t, err)
		if list := wantAllWhole(t, s.dest); len(list) > 0 {
			t.Errorf("a failed backup is listed: %v", list)
		}
		var done, total int64
		made, err := s.dest.Upload(s.Context(), s.image, Options{Progress: func(d, t int64) { done, total = d, t }})
		if err != nil || made.CopiedFiles != made.Files-2 || done != made.CopiedBytes || total != done {
			t.Fatalf("resumed: %+v, %v, with progress %d of %d", made, err, done, total)
		}

		s.wantError(onlyPieces("get", 2).Restore(s.Context(), made.Name, "/new", optionsOn(s.disk), Options{Parallel: 1}), errNetwork)
		must(t, onlyPieces("get", int64(made.Files-2)).Restore(s.Context(), made.Name, "/new", optionsOn(s.disk), Options{}))
		if version, err := versionOf(s.Context(), openOn(s, s.disk, "/new")); version != 3 {
			t.Errorf("restored version %d, %v", version, err)
		}
	})
}

func TestEachObjectDamaged(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		made := s.hourly("/store", 3)
		keys := s.storage.keys("")
		for i, key := range keys {
			sound, _ := s.storage.get(key)
			another, _ := s.storage.get(keys[(i+1)%len(keys)])
			flipped := bytes.Clone(sound.data)
			flipped[len(flipped)*i/len(keys)] ^= 4
			for harm, data := range map[string][]byte{"flipped": flipped, "cut": sound.data[:len(sound.data)-1], "empty": {}, "swapped": another.data, "lost": nil} {
				storage := s.storage.clone()
				if storage.set(key, data); data == nil {
					storage.unset(key)
				}
				dest := storage.via(direct)
				failed := 0
				for version, b := range made {
					verifyErr := dest.Verify(s.Context(), b.Name, Options{})
					got, err := restoredVersion(t, dest, b.Name)
					reported := errors.Is(err, db.ErrCorrupt) || errors.Is(err, db.ErrNoStore) && key == completeFolder+b.Name
					if (verifyErr == nil) != (err == nil) || err == nil && got != version+1 || err != nil && !reported {
						t.Fatalf("%s %s: backup %d restores %d, %v; Verify says %v", key, harm, version+1, got, err, verifyErr)
					}
					if err != nil {
						failed++
					}
				}
				list, err := dest.List(s.Context())
				must(t, err)
				sound := slices.DeleteFunc(list, func(b Backup) bool { return b.Damage != "" })
				if failed == 0 || len(sound) != len(made)-failed {
					t.Fatalf("%s %s: %d backups fail, and %d are listed as sound", key, harm, failed, len(sound))
				}
			}
		}
	})
}

func TestTheNextBackupMendsADamagedPiece(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		made := s.hourly("/store", 5) // the last follows a merge, so it shares nothing
		last := made[4]
		key := s.storage.keys(piecesFolder)[len(s.storage.keys(piecesFolder))-1]
		o, _ := s.storage.get(key)
		s.storage.set(key, make([]byte, len(o.data)))
		s.wantError(s.dest.Verify(s.Context(), last.Name, Options{}), db.ErrCorrupt)

		_, err := s.dest.Prune(s.Context(), Policy{Keep: 1})
		must(t, err)
		wantVersion(t, s.dest, made[3].Name, 4) // a damaged backup does not replace a sound one

		again, err := s.dest.Upload(s.Context(), s.image, Options{})
		if err != nil || again.CopiedFiles != 1 {
			t.Fatalf("%+v, %v", again, err)
		}
		wantAllWhole(t, s.dest)
	})
}

func TestAnUnreadableRecordIsNeitherSkippedNorHarmed(t *testing.T) {
	newer := wire.Seal(wire.AppendInts([]byte(recordMagic), recordVersion+1), 0, 0)
	for kind, data := range map[error][]byte{db.ErrCorrupt: []byte("nonsense"), db.ErrNewerFormat: newer} {
		withSite(t, func(t *testing.T, s *site) {
			made := s.hourly("/store", 4)
			s.storage.set(completeFolder+made[3].Name, data)
			s.wantError(s.dest.Verify(s.Context(), made[3].Name, Options{}), kind)
			_, err := s.dest.Latest(s.Context(), "", time.Time{})
			s.wantError(err, db.ErrCorrupt)

			pieces := s.storage.keys(piecesFolder)
			_, err = s.dest.Prune(s.Context(), Policy{Keep: 1})
			if s.wantError(err, kind); !slices.Equal(pieces, s.storage.keys(piecesFolder)) {
				t.Error("pieces were deleted")
			}
			_, err = s.dest.Delete(s.Context(), made[3].Name)
			must(t, err)
			wantVersion(t, s.dest, made[2].Name, 3)
			s.wantNoGarbage()
		})
	}
}

// Each request of a backup, a prune and a restore fails once, before or after it takes effect.
func TestEachRequestFailsOnce(t *testing.T) {
	withSite(t, func(t *testing.T, s *site) {
		s.hourly("/store", 4)
		time.Sleep(time.Hour)
		s.image = nextImage(s, s.disk, "/store")
		for n, reached := int64(0), true; reached; n++ {
			var requests atomic.Int64
			dest := s.storage.clone().via(func(_, _ string, apply func()) error {
				fails := requests.Add(1) == n/2+1
				if !fails || n%2 == 0 {
					apply()
				}
				if fails {
					return errNetwork
				}
				return nil
			})
			made, err := dest.Upload(s.Context(), s.image, Options{})
			must(t, err)
			_, err = dest.Prune(s.Context(), Policy{Keep: 1})
			must(t, err)
			wantVersion(t, dest, made.Name, 5)
			reached = requests.Load() > n/2
		}
	})
}

func TestErrorsHoldNoCredential(t *testing.T) {
	const secret = "wJalrXUtnFEMI/K7MDENG"
	withSite(t, func(t *testing.T, s *site) {
		s.image = nextImage(s, s.disk, "/store")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "from-the-environment-"+secret)
		for _, message := range []string{
			`Put "https://account.example/c/x?sv=1&sig=%s": timeout`,
			`Get "http://user:%s@server.example/b": refused`,
			`parse failed of process output: {"SecretAccessKey": "%s"}`,
			`bad connection string AccountName=a;AccountKey=%s;`,
			`the server did not like from-the-environment-%s`,
		} {
			dest := s.storage.via(func(string, string, func()) error { return fmt.Errorf(message, secret) })
			const name = "20270101-000000-0123456789ab"
			_, backupErr := dest.Upload(s.Context(), s.image, Options{})
			_, latestErr := dest.Latest(s.Context(), "", time.Time{})
			_, pruneErr := dest.Prune(s.Context(), Policy{})
			_, deleteErr := dest.Delete(s.Context(), name)
			restoreErr := dest.Restore(s.Context(), name, "/new", optionsOn(s.disk), Options{})
			for _, err := range []error{backupErr, latestErr, pruneErr, deleteErr, restoreErr, dest.Verify(s.Context(), name, Options{})} {
				if err == nil || strings.Contains(fmt.Sprintf("%v %+v %#v", err, err, errors.Unwrap(err)), secret[:8]) {
					t.Errorf("%s: %v", message, err)
				}
			}
		}
	})
	// No driver has this scheme.
	for _, location := range []string{"none://id:%s@bucket", "none://id:1/%s@bucket", "none://bucket?key=%s", "file:///dir?key=%s", "file://id:%s@/dir"} {
		if _, err := Open(t.Context(), fmt.Sprintf(location, secret)); err == nil || strings.Contains(err.Error(), secret[:8]) {
			t.Errorf("%s: %v", location, err)
		}
	}
}

func TestDirectoryIsPrivateAndMadeOnlyByABackup(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "orders")
	dest, err := Open(t.Context(), "file://"+dir)
	must(t, err)
	if list := wantAllWhole(t, dest); len(list) > 0 || !isMissing(dir) {
		t.Errorf("listing gave %v, or made the directory", list)
	}
	store := openOn(t, memfs.New(), "/store")
	advance(t, store)
	made, err := dest.Backup(t.Context(), store, Options{})
	must(t, err)
	wantVersion(t, dest, made.Name, 1)
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

// FuzzRecord seals its input, to get past the checksum.
func FuzzRecord(f *testing.F) {
	paths, err := filepath.Glob("testdata/*/backups/*")
	must(f, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(f, err)
		f.Add(filepath.Base(path), data[:len(data)-wire.ChecksumBytes])
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		r, err := decodeRecord(name, wire.Seal(bytes.Clone(body), 0, 0))
		if err != nil {
			if !isUnreadable(err) {
				t.Fatal(err)
			}
			return
		}
		if again, err := decodeRecord(name, r.encode()); err != nil || again.describe() != r.describe() {
			t.Fatalf("%+v does not survive encoding: %v", r, err)
		}
	})
}
