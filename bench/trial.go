package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/report"
	"github.com/sluice/sluice/bench/result"
)

// runTrial runs a job for one engine in a child process, in a new directory that it then deletes.
func runTrial(ctx context.Context, j job, e engine.Engine, out io.Writer) (t result.Trial, err error) {
	t = result.Trial{
		Run: j.Run, Engine: e.Name, Family: e.Family, Settings: j.Settings, Started: time.Now().UTC(),
		Machine: fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version()),
	}
	j.Engine = e.Name
	if e.WritesOnly {
		j.Phases = slices.DeleteFunc(slices.Clone(j.Phases), reads)
	}
	parent := j.Dir
	if j.Dir, err = os.MkdirTemp(parent, "bench-"+e.Name+"-"); err != nil {
		return t, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(j.Dir), syncFS(parent)) }()

	err = runChild(ctx, j, func(p result.Phase) error {
		t.Phases = append(t.Phases, p)
		_, err := fmt.Fprintln(out, report.ProgressLine(t, p))
		return err
	})
	return t, err
}

func runChild(ctx context.Context, j job, each func(result.Phase) error) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	input, err := json.Marshal(j)
	if err != nil {
		return err
	}
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	child := exec.CommandContext(ctx, self, jobCommand)
	var complaints strings.Builder
	child.Stdin, child.Stderr = bytes.NewReader(input), io.MultiWriter(os.Stderr, &complaints)
	output, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	for results := json.NewDecoder(output); results.More(); {
		var p result.Phase
		if err = results.Decode(&p); err == nil {
			err = each(p)
		}
		if err != nil {
			kill()
			return errors.Join(err, child.Wait())
		}
	}
	if err := child.Wait(); err != nil {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return fmt.Errorf("%w: %s", err, first)
	}
	return nil
}

// syncFS finishes the deletion of one engine's files, so that the next does not pay for it.
func syncFS(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(unix.Syncfs(int(f.Fd())), f.Close())
}
