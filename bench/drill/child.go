package main

import (
	"context"
	"os"
	"os/exec"
	"strconv"

	"github.com/sluice/sluice/ratelimit"
)

// childVariable names the role of a process that a drill starts, to kill it or to weigh it alone.
const childVariable = "SLUICE_DRILL_CHILD"

func (d *drill) child(role string, n int) *exec.Cmd {
	cmd := exec.CommandContext(d.ctx, get(os.Executable()), d.dir, d.budget.String(), strconv.Itoa(n))
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+role), os.Stderr
	return cmd
}

func runChild(role string) {
	d := &drill{ctx: context.Background(), dir: os.Args[1], budget: get(ratelimit.Parse(os.Args[2]))}
	roles := map[string]func(int){"write": d.writeUntilCut, "weigh": d.weigh, "crash": d.crash}
	roles[role](get(strconv.Atoi(os.Args[3])))
}
