package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	// nodeVariable makes the test binary act as the example's own binary.
	nodeVariable = "REPLICATED_TEST_NODE"

	// patience bounds each wait. It is there to end a hung test, so a loaded machine must not reach it.
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) {
	if os.Getenv(nodeVariable) == "" {
		os.Exit(m.Run())
	}
	go func() { // do not outlive a test that crashed
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	main()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cluster is three node processes on loopback.
type cluster struct {
	t         *testing.T
	config    config
	processes map[int]*exec.Cmd
}

func startCluster(t *testing.T) *cluster {
	if testing.Short() {
		t.Skip("starts three processes")
	}
	free := freeAddresses(t, 2*clusterSize)
	c := &cluster{
		t:         t,
		config:    config{dir: t.TempDir(), http: free[:clusterSize], raft: free[clusterSize:]},
		processes: map[int]*exec.Cmd{},
	}
	t.Cleanup(func() {
		for node := range c.processes {
			c.kill(node)
		}
	})
	for node := 1; node <= clusterSize; node++ {
		c.start(node, "-bootstrap")
	}
	return c
}

func freeAddresses(t *testing.T, n int) (free []string) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		defer func() { must(t, listener.Close()) }()
		free = append(free, listener.Addr().String())
	}
	return free
}

func (c *cluster) start(node int, flags ...string) {
	self, err := os.Executable()
	must(c.t, err)
	process := exec.Command(self, append(flags, "-node", strconv.Itoa(node), "-dir", c.config.dir,
		"-http", c.config.http.String(), "-raft", c.config.raft.String(), "-budget", "unlimited",
		"-election-timeout", "250ms", "-snapshot-entries", "64", "-snapshot-interval", "100ms")...)
	process.Env = append(os.Environ(), nodeVariable+"=1")
	process.Stderr = new(bytes.Buffer)
	_, err = process.StdinPipe()
	must(c.t, err)
	must(c.t, process.Start())
	c.processes[node] = process
}

// kill ends a node with no chance to close its stores.
func (c *cluster) kill(node int) {
	process := c.processes[node]
	delete(c.processes, node)
	_ = process.Process.Kill()
	_ = process.Wait() // reports the kill
	output := fmt.Sprint(process.Stderr)
	if strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic:") {
		c.t.Errorf("node %d crashed or raced", node)
	}
	if c.t.Failed() {
		c.t.Logf("node %d:\n%s", node, output)
	}
}

var client = &http.Client{
	Timeout:       10 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 8},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (c *cluster) call(node int, method, path, body string) (status int, text string, err error) {
	request, err := http.NewRequest(method, "http://"+c.config.http[node-1]+path, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, string(answer), err
}

// status returns one of raft's statistics, or "" if the node is down.
func (c *cluster) status(node int, name string) string {
	var stats map[string]string
	if _, text, err := c.call(node, "GET", "/status", ""); err == nil {
		must(c.t, json.Unmarshal([]byte(text), &stats))
	}
	return stats[name]
}

func (c *cluster) index(node int, name string) int {
	n, _ := strconv.Atoi(c.status(node, name)) // 0 if the node is down
	return n
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); !done(); {
		if time.Now().After(deadline) {
			c.t.Fatal("timed out waiting for ", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (c *cluster) leader() (node int) {
	c.t.Helper()
	c.await("a leader", func() bool {
		node = node%clusterSize + 1
		return c.processes[node] != nil && c.status(node, "state") == "Leader"
	})
	return node
}

func (c *cluster) awaitCatchUp(node int) {
	c.t.Helper()
	target := c.index(c.leader(), "commit_index")
	c.await(fmt.Sprint("node ", node, " to catch up"), func() bool { return c.index(node, "applied_index") >= max(target, 1) })
}

func TestRequests(t *testing.T) {
	c := startCluster(t)
	full := strings.Repeat("x", maxValueBytes)
	for _, step := range []struct {
		method, key, body string
		status            int
		want              string
	}{
		{"GET", "a/b", "", 404, "no such key\n"},
		{"PUT", "a/b", "\xff", 204, ""},
		{"POST", "a/b", "\x00", 204, ""},
		{"GET", "a/b", "", 200, "\xff\x00"},
		{"POST", "a/b", full, 413, "the value would exceed 1 MiB\n"},
		{"PUT", "a/b", full + "x", 413, "the value exceeds 1 MiB\n"},
		{"PUT", strings.Repeat("k", maxKeyBytes+1), "", 414, "the key exceeds 1 KiB\n"},
		{"DELETE", "a/b", "", 204, ""},
		{"GET", "a/b", "", 404, "no such key\n"},
	} {
		var status int
		var text string
		c.await("an answer", func() bool { // a loaded machine may cost the leader its term
			status, text, _ = c.call(c.leader(), step.method, "/kv/"+step.key, step.body)
			return status != 0 && status != 307 && status < 500
		})
		if status != step.status || text != step.want {
			t.Errorf("%s %.10s: got %d %q, want %d %q", step.method, step.key, status, text, step.status, step.want)
		}
	}
	c.await("a follower to redirect", func() bool {
		status, _, _ := c.call(c.leader()%clusterSize+1, "GET", "/kv/a", "")
		return status == http.StatusTemporaryRedirect
	})
}
