package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
)

// clearScreen moves the cursor to the top left, and erases what is below it.
const clearScreen = "\x1b[H\x1b[J"

func newTopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top DIR",
		Short: "Watch a running store",
		Long: `Watch a running store: how much of each volume's budget is used and by what, what requests
wait for, where reads are answered, and the runs and space. Rates are over the last interval.

On a terminal the view is redrawn until Ctrl-C. Elsewhere one view follows another, and with
--json each is one line.`,
		Example: `  sluice top ./store
  sluice top ./store --count 1 --interval 10s --json`,
		Args:              wantArgs(1, 1),
		ValidArgsFunction: completeArgs(dirArg),
	}
	interval := cmd.Flags().Duration("interval", time.Second, "time between views")
	count := cmd.Flags().Int("count", 0, "stop after this many views (default: never)")
	addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *interval <= 0:
			return usagef("--interval must be positive")
		case *count < 0:
			return usagef("--count must not be negative")
		}
		store, err := dialLive(cmd, args[0])
		if err != nil {
			return err
		}
		err = showViews(cmd, store, *interval, *count)
		if *count == 0 && cmd.Context().Err() != nil {
			return nil // Ctrl-C is the way to end it.
		}
		return err
	}
	return cmd
}

func showViews(cmd *cobra.Command, store admin.Store, interval time.Duration, count int) error {
	ctx := cmd.Context()
	before, err := store.Status(ctx)
	if err != nil {
		return err
	}
	tick := time.Tick(interval)
	for shown := 0; count == 0 || shown < count; shown++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		now, err := store.Status(ctx)
		if err != nil {
			return err
		}
		if err := showView(cmd, activityBetween(before, now)); err != nil {
			return err
		}
		before = now
	}
	return nil
}

func showView(cmd *cobra.Command, a activity) error {
	out := cmd.OutOrStdout()
	if wantsJSON(cmd) {
		return json.NewEncoder(out).Encode(a)
	}
	var screen strings.Builder // One write, so that it does not flicker.
	if isTerminal(out) {
		screen.WriteString(clearScreen)
	}
	if err := printColumns(&screen, a.text()); err != nil {
		return err
	}
	_, err := io.WriteString(out, screen.String())
	return err
}

func (a activity) text() string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }

	line("%s, open for %v", a.Volumes[0].Dir, a.Uptime.Round(time.Second))
	if a.Refusal != "" {
		line("WRITES ARE REFUSED: %s", a.Refusal)
	}
	line("Calls\t%.0f gets/s, %.0f scans/s, %.0f commits/s (%s)", a.Gets, a.Scans, a.Commits, perSecond(a.UserBytes))
	line("Write stalls\t%.1f writers waiting for flushes or merges", a.WritersPaced)
	line("Gets from\t%s", listShares(a.GetsFrom))
	line("Blocks from\t%s", listShares(a.BlocksFrom))
	m := a.Memory
	line("Memory\t%s: memtables %s, records %s, blocks %s, indexes %s",
		sizeOf(m.LimitBytes), sizeOf(m.MemtableBytes), sizeOf(m.RecordBytes), sizeOf(m.BlockBytes), sizeOf(m.IndexBytes))
	t := a.Tree
	line("Tree\t%s in %s, garbage %s, log %s, merge debt %.0f%%",
		sizeOf(t.TableBytes), countOf(len(t.Runs), "run"), sizeOf(t.GarbageBytes), sizeOf(t.LogBytes), 100*t.Debt)

	for _, v := range a.Volumes {
		line("\nVolume %s: %s used, %s free", v.Dir, sizeOf(v.UsedBytes), sizeOf(v.FreeBytes))
		line("Operations\t%s\t%.0f/s%s", gauge(v.Total.Ops, v.Limit.IOPS), v.Total.Ops, ofLimit(v.Limit.IOPS, fmt.Sprint(v.Limit.IOPS)))
		moved := v.Total.ReadBytes + v.Total.WriteBytes
		line("Bandwidth\t%s\t%s%s", gauge(moved, v.Limit.BytesPerSec), perSecond(moved), ofLimit(v.Limit.BytesPerSec, sizeOf(v.Limit.BytesPerSec)))
		if v.OldestRequest > time.Second {
			line("THE VOLUME HAS NOT ANSWERED A REQUEST FOR %v", v.OldestRequest.Round(time.Second))
		}
		line("\nUSED BY\tOPS/S\tREAD\tWRITTEN\tWAITING: IOPS\tBANDWIDTH\tDEVICE")
		for _, u := range v.Classes {
			line("%s\t%.0f\t%s\t%s\t%.1f\t%.1f\t%.1f", u.Class, u.Ops, perSecond(u.ReadBytes), perSecond(u.WriteBytes),
				u.WaitingIOPS, u.WaitingBandwidth, u.WaitingDevice)
		}
	}
	line("")
	return text.String()
}

func perSecond(bytes float64) string { return sizeOf(int64(bytes)) + "/s" }

func ofLimit(limit int64, text string) string {
	if limit <= 0 {
		return ", with no limit in force"
	}
	return " of " + text + "/s"
}

const gaugeWidth = 20

// gauge draws how much of a limit is used.
func gauge(used float64, limit int64) string {
	if limit <= 0 {
		return strings.Repeat("·", gaugeWidth)
	}
	part := used / float64(limit)
	full := min(gaugeWidth, max(0, int(part*gaugeWidth+0.5)))
	return fmt.Sprintf("%s%s %3.0f%%", strings.Repeat("█", full), strings.Repeat("·", gaugeWidth-full), 100*part)
}

func listShares(tiers []tier) string {
	total := 0.0
	for _, t := range tiers {
		total += t.Rate
	}
	if total == 0 {
		return "none"
	}
	var parts []string
	for _, t := range tiers {
		parts = append(parts, fmt.Sprintf("%s %.0f%%", t.Name, 100*t.Rate/total))
	}
	return strings.Join(parts, ", ")
}
