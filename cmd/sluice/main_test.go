package main

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
)

// outcome is what one command line did.
type outcome struct {
	status         int
	stdout, stderr string
}

// sluice runs a command line in this process.
func sluice(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// wantError checks for the status and a single line on standard error that has text.
func (o outcome) wantError(t *testing.T, status int, text string) {
	t.Helper()
	if o.status != status || !strings.Contains(o.stderr, text) || strings.Count(o.stderr, "\n") != 1 {
		t.Errorf("got status %d and %q, want status %d and one line with %q", o.status, o.stderr, status, text)
	}
}

func TestWrongUsage(t *testing.T) {
	sluice(t, "", "verson").wantError(t, exitUsage, `the nearest is "version"`)
	sluice(t, "", "version", "--loud").wantError(t, exitUsage, "--loud")
	sluice(t, "", "version", "extra").wantError(t, exitUsage, "extra")
}

func TestVersionAsJSON(t *testing.T) {
	var got map[string]string
	if err := json.Unmarshal([]byte(sluice(t, "", "version", "--json").stdout), &got); err != nil {
		t.Fatal(err)
	}
	if got["go"] != runtime.Version() {
		t.Errorf("got %v, want go to be %s", got, runtime.Version())
	}
}

func TestShellCompletion(t *testing.T) {
	if got := sluice(t, "", "__complete", "vers"); !strings.HasPrefix(got.stdout, "version\t") {
		t.Errorf("completing vers gave %q", got.stdout)
	}
}

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{"64MiB": 64 << 20, "1.5GB": 1.5e9, "4096": 4096} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1", "lots", "10EiB"} {
		if err := new(byteSize).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
