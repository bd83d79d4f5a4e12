package main

import (
	"path/filepath"
	"testing"
)

func TestAddOnClosedAndLiveStores(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "store")
	sluice(t, "", "add", dir, "n", "1").wantError(t, exitFailed, "--create")
	wantOutput(t, "", "add", dir, "n", "40", "--create")
	succeed(t, "", "add", dir, "6e", "2", "--hex")
	wantOutput(t, "42\n", "get", dir, "n", "--counter")

	store, stop := liveStore(t, dir)
	must(t, store.Add(t.Context(), []byte("n"), 3))
	succeed(t, "", "add", dir, "n", "--", "-50")
	wantOutput(t, "-5\n", "get", dir, "n", "--counter")
	must(t, store.Put(t.Context(), []byte("short"), []byte{1, 1}))
	stop()
	wantOutput(t, "\xfb\xff\xff\xff\xff\xff\xff\xff", "get", dir, "n")
	wantOutput(t, "257\n", "get", dir, "short", "--counter", "--json")

	for delta, want := range map[string]string{"1.5": "whole number", "": "whole number", "9223372036854775808": "64 bits", "-5": "-- -5"} {
		sluice(t, "", "add", dir, "n", delta).wantError(t, exitUsage, want)
	}
	wantOutput(t, "-5\n", "get", dir, "n", "--counter")
}
