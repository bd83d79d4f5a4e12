package meter

import (
	"os"
	"path/filepath"
	"testing"
)

const diskstats = `   7       0 loop0 1 0 2 0 3 0 4 0 0 0 0
 259       1 nvme0n1p1 100 7 800 55 30 9 1600 66 0 70 121 0 0 0 0 0 0
`

func TestDiskstats(t *testing.T) {
	want := IO{Reads: 100, Writes: 30, ReadBytes: 409_600, WriteBytes: 819_200, BilledOps: 130}
	if got, err := parseDiskstats(diskstats, 259, 1); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	if _, err := parseDiskstats(diskstats, 259, 0); err == nil {
		t.Error("found a device that is not listed")
	}
}

func FuzzDiskstats(f *testing.F) {
	f.Add(diskstats)
	f.Fuzz(func(t *testing.T, text string) {
		if io, err := parseDiskstats(text, 259, 1); err != nil && io != (IO{}) {
			t.Errorf("got %+v beside %v", io, err)
		}
	})
}

func TestEmulatedVolumeIsFoundFromBelowItsMount(t *testing.T) {
	mount := filepath.Join(t.TempDir(), "disk")
	if err := os.MkdirAll(mount+".volume/fuse", 0o700); err != nil {
		t.Fatal(err)
	}
	stats := `{"reads":1,"writes":2,"read_bytes":3,"write_bytes":4,"billed_ops":5,"throttled":6,"throttle_wait_s":0.5}`
	if err := os.WriteFile(mount+".volume/fuse/stats", []byte(stats), 0o600); err != nil {
		t.Fatal(err)
	}
	device, err := FindDevice(filepath.Join(mount, "store"))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := device.Read(); device.Source != Emulated || got != (IO{1, 2, 3, 4, 5, 6}) || err != nil {
		t.Errorf("%s gave %+v, %v", device.Source, got, err)
	}
}
