package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs the service on a loopback port. call makes a request that must succeed.
func start(t *testing.T, dir string) (call func(method, path, body string) string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- run(ctx, listener, dir, db.Options{Create: true, Budget: ratelimit.Unlimited}) }()

	call = func(method, path, body string) string {
		t.Helper()
		request, err := http.NewRequestWithContext(ctx, method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer func() { must(t, response.Body.Close()) }()
		text, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s %s: %s, %q, %v", method, path, response.Status, text, err)
		}
		return string(text)
	}
	return call, func() {
		cancel()
		must(t, <-done)
	}
}

func TestShutdownIsClean(t *testing.T) {
	dir := t.TempDir()
	call, stop := start(t, dir)
	call("PUT", "/orders/1", "paid")
	stop()
	for _, pattern := range []string{"*.wal", "*.sock"} {
		if left, _ := filepath.Glob(filepath.Join(dir, pattern)); len(left) > 0 {
			t.Errorf("%v is left, as after a crash", left)
		}
	}

	call, stop = start(t, dir)
	defer stop()
	call("GET", "/ready", "")
	if got := call("GET", "/orders/1", ""); got != "paid" {
		t.Errorf("after a restart: %q", got)
	}
}

func TestAlertsUseMetricsThatExist(t *testing.T) {
	call, stop := start(t, t.TempDir())
	defer stop()
	exported := call("GET", "/metrics", "")
	alerts, err := os.ReadFile("../alerts.yaml")
	must(t, err)
	names := regexp.MustCompile(`sluice_\w+`).FindAllString(string(alerts), -1)
	if len(names) == 0 {
		t.Error("the alerts use no metric")
	}
	for _, name := range names {
		if !strings.Contains(exported, "\n"+name+"{") {
			t.Errorf("%s is not exported", name)
		}
	}
}
