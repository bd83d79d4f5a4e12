package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// stopGrace is how long an interrupted node has to close its stores before it is killed.
const stopGrace = 5 * time.Second

func nodeDir(c config, node int) string {
	return filepath.Join(c.dir, "node"+strconv.Itoa(node))
}

// runCluster runs each node as a child process, until all have ended. One that
// dies stays down, so that the others can be seen to carry on.
func runCluster(ctx context.Context, c config) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	bootstrap := true
	for node := 1; node <= clusterSize; node++ {
		if _, err := os.Stat(nodeDir(c, node)); !errors.Is(err, fs.ErrNotExist) {
			bootstrap = false
		}
	}
	var children sync.WaitGroup
	for node := 1; node <= clusterSize; node++ {
		args := append(append([]string(nil), os.Args[1:]...), fmt.Sprint("-node=", node), fmt.Sprint("-bootstrap=", bootstrap))
		child := exec.CommandContext(ctx, self, args...)
		child.Stderr = os.Stderr
		child.Cancel = func() error { return child.Process.Signal(os.Interrupt) }
		child.WaitDelay = stopGrace
		children.Go(func() {
			if err := child.Run(); ctx.Err() == nil {
				log.Printf("node %d ended (%v); to restart it, run the same command with -node %d", node, exitReason(err), node)
			}
		})
	}
	children.Wait()
	if ctx.Err() == nil {
		return errors.New("all nodes have ended")
	}
	return nil
}

func exitReason(err error) string {
	if err == nil {
		return "stopped"
	}
	return err.Error()
}
