package migrate

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"strconv"
	"testing"
)

// victimVariable makes the test binary run one conversion, to be killed.
const victimVariable = "MIGRATE_TEST_VICTIM"

const victimReady = "ready"

func TestMain(m *testing.M) {
	if os.Getenv(victimVariable) == "" {
		os.Exit(m.Run())
	}
	fmt.Fprintln(os.Stderr, "the conversion ended before it was killed:", runVictim(os.Args[1], os.Args[2], os.Args[3], os.Args[4]))
	os.Exit(1)
}

// runVictim converts until it has copied and verified that many keys in all, and then waits.
func runVictim(direction, src, dst, keys string) error {
	stopAt, err := strconv.ParseInt(keys, 10, 64)
	if err != nil {
		return err
	}
	opts := small
	opts.Progress = func(r Report) {
		if r.Copied.Keys+r.Verified.Keys == stopAt {
			fmt.Print(victimReady)
			_, _ = io.Copy(io.Discard, os.Stdin) // It ends only if the test crashed.
			os.Exit(1)
		}
	}
	_, err = directions[direction].convert(context.Background(), src, dst, opts)
	return err
}

// killAfter ends a conversion with SIGKILL, so that it closes neither store.
func killAfter(t *testing.T, direction, src, dst string, keys int) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	victim := exec.CommandContext(t.Context(), self, direction, src, dst, strconv.Itoa(keys))
	victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"=1"), os.Stderr
	_, err = victim.StdinPipe()
	must(t, err)
	out, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	_, err = io.ReadFull(out, make([]byte, len(victimReady)))
	_ = victim.Process.Kill()
	_ = victim.Wait() // It reports the kill.
	must(t, err)
	if _, err := os.Stat(dst); err == nil {
		t.Fatal("a killed conversion left its destination")
	}
}

func TestResumeAfterKill(t *testing.T) {
	data := sample()
	for _, c := range []struct {
		when       string
		kills      []int
		mostCopied int // by the run that finishes
	}{
		{"before the first chunk and twice after", []int{1, 200, 200}, len(data) - 200},
		{"while verifying", []int{len(data) + 100}, 0},
	} {
		for name, d := range directions {
			t.Run(name+" "+c.when, func(t *testing.T) {
				src, dst := d.make(t, data), newPath(t)
				for _, keys := range c.kills {
					killAfter(t, name, src, dst, keys)
				}
				report, err := d.convert(t.Context(), src, dst, small)
				must(t, err)
				if !report.Resumed || report.Copied.Keys > int64(c.mostCopied) || report.Verified.Keys != int64(len(data)) {
					t.Errorf("with %d keys: %+v", len(data), report)
				}
				if !maps.Equal(d.contents(t, dst), data) {
					t.Error("the copy differs")
				}
			})
		}
	}
}
