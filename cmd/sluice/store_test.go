package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/spf13/cobra"
)

func TestCommandsThatOpenAStoreHaveTheCacheFlags(t *testing.T) {
	opensNone := []string{"restore", "study"} // the study makes its own, as the paper had them
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		takesStore := cmd.Flags().Lookup("memory") != nil && !slices.Contains(opensNone, cmd.Name())
		for _, flag := range []string{"no-page-cache", "local-cache", "local-cache-size"} {
			if takesStore && cmd.Flags().Lookup(flag) == nil {
				t.Errorf("%s lacks --%s", cmd.CommandPath(), flag)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(newRootCommand())
}

func TestLocalCacheFlags(t *testing.T) {
	dir, ssd := sampleStore(t), t.TempDir()
	succeed(t, "", "compact", dir, "--no-page-cache", "--local-cache", ssd, "--local-cache-size", "1MiB")
	if size := len(filesIn(t, filepath.Join(ssd, "sluice-cache"))["PAGES"]); size == 0 || size > 1<<20 {
		t.Errorf("the cache has %d bytes", size)
	}
	wantOutput(t, sampleScan, "scan", dir, "--no-page-cache", "--local-cache", ssd)
	sluice(t, "", "scan", dir, "--local-cache-size", "1MiB").wantError(t, exitUsage, "needs --local-cache")
}
