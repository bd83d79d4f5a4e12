package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestImportSaysHowManyRecordsWereReplaced(t *testing.T) {
	file := "key,value\n"
	for i := range 48 {
		file += fmt.Sprintf("k%d,%d\n", i%3, i)
	}
	if got := succeed(t, file, "import", t.TempDir(), "-", "--create"); !strings.Contains(got, "48 records") || !strings.Contains(got, "replaced 45") {
		t.Errorf("got %q", got)
	}
	if got := succeed(t, file, "import", t.TempDir(), "-", "--create", "--json"); !strings.Contains(strings.ReplaceAll(got, " ", ""), `"replaced":45`) {
		t.Errorf("got %q", got)
	}
	if got := succeed(t, "key,value\na,1\nb,1\n", "import", t.TempDir(), "-", "--create"); strings.Contains(got, "replaced") {
		t.Errorf("with no key repeated, got %q", got)
	}
}

func TestImportATableAsItIs(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "shop;day;total\na;mon;1,50\n", "import", dir, "-", "--create", "--key", "shop", "--key", "day", "--row", "json")
	wantOutput(t, `{"shop":"a","day":"mon","total":"1,50"}`, "get", dir, "a:mon")
	succeed(t, "b tue 2\n", "import", dir, "-", "--no-header", "--delimiter", " ", "--key", "2", "--key", "1", "--key-separator", "/", "--row", "csv")
	wantOutput(t, "b,tue,2", "get", dir, "tue/b")
	succeed(t, "c\t3\n", "import", dir, "-", "--columns", "shop,total", "--key", "shop", "--value", "total")
	wantOutput(t, "3", "get", dir, "c")
	for flags, cause := range map[string]string{"--row xml": "json or csv", "--row csv --value v": "--value", "--row csv --hex": "--key-encoding", "--delimiter ab": "one ASCII"} {
		sluice(t, "", append([]string{"import", dir, "-"}, strings.Fields(flags)...)...).wantError(t, exitUsage, cause)
	}
}
