package rig

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
)

const childVariable = "SLUICE_TEST_CHILD"

// ChildArgument returns what StartChild was given, or "" if this process is not a child.
func ChildArgument() string { return os.Getenv(childVariable) }

// Child is another process that runs the same test.
type Child struct {
	Lines *bufio.Scanner // its output
	t     *testing.T
	cmd   *exec.Cmd
	stdin io.Closer
}

// StartChild runs the top-level test t again in a new process, which ends with t at the latest.
func StartChild(t *testing.T, argument string) *Child {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+argument), os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // reaps it, if the test has not
	return &Child{bufio.NewScanner(stdout), t, cmd, stdin}
}

// Pause, in a child, ends the parent's AwaitPause and waits for its Finish or Kill.
func Pause() {
	fmt.Println("paused")
	_, _ = io.Copy(io.Discard, os.Stdin) // any end of the pipe will do
}

// AwaitPause waits until the child calls Pause.
func (c *Child) AwaitPause() {
	c.t.Helper()
	if !c.Lines.Scan() || c.Lines.Text() != "paused" {
		c.t.Fatalf("the child did not pause: %s\n%s", c.Lines.Text(), c.rest())
	}
}

// Finish lets the child end, and fails the test if the child's has failed.
func (c *Child) Finish() {
	c.t.Helper()
	_ = c.stdin.Close() // it may have ended already
	output := c.rest()
	if err := c.cmd.Wait(); err != nil {
		c.t.Fatalf("child: %v\n%s", err, output)
	}
}

// Kill ends the child without warning, and returns the output that was not yet read.
func (c *Child) Kill() string {
	c.t.Helper()
	if err := c.cmd.Process.Kill(); err != nil {
		c.t.Fatal(err)
	}
	output := c.rest()
	_ = c.cmd.Wait() // it reports the kill
	return output
}

func (c *Child) rest() (output string) {
	for c.Lines.Scan() {
		output += c.Lines.Text() + "\n"
	}
	return output
}
