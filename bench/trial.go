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
	if !engine.Cgo {
		t.Machine += " without cgo"
	}
	j.Engine = e.Name
	if e.WritesOnly {
		j.Phases = slices.DeleteFunc(slices.Clone(j.Phases), reads)
	}
	for _, j := range j.split() {
		err := inScratchDir(j.Dir, e, func(dir string) error {
			j.Dir = dir
			return runChild(ctx, jobCommand, j, func(p result.Phase) error {
				t.Phases = append(t.Phases, p)
				_, err := fmt.Fprintln(out, report.ProgressLine(t, p))
				return err
			})
		})
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

// split returns a job for each store that j needs.
func (j job) split() []job {
	if !j.StoreEach {
		return []job{j}
	}
	var jobs []job
	for phases := range slices.Chunk(j.Phases, 1) {
		j.Phases = phases
		jobs = append(jobs, j)
	}
	return jobs
}

// inScratchDir gives work a new directory under parent, and then deletes it.
func inScratchDir(parent string, e engine.Engine, work func(dir string) error) error {
	dir, err := os.MkdirTemp(parent, "bench-"+e.Name+"-")
	if err != nil {
		return err
	}
	return errors.Join(work(dir), os.RemoveAll(dir), syncFS(parent))
}

// runChild starts this program with a hidden command, sends it j, and passes on each result.
func runChild[Job, Result any](ctx context.Context, command string, j Job, each func(Result) error) error {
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
	child := exec.CommandContext(ctx, self, command)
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
		var p Result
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
