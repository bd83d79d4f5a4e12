package advise

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/cmd/internal/report"
)

// shortRun is too little time to be sure of having seen a merge, or a warm cache.
const shortRun = time.Minute

// WriteText writes advice for a terminal: in full for one load, and a line each for several.
func WriteText(w io.Writer, all []Advice, o Options) error {
	var text strings.Builder
	if len(all) == 1 {
		all[0].writeDetail(&text)
	} else if err := writeOverview(&text, all); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\nThe gp3 settings carry the average load with %.3g%% to spare, and hold %g times the data.\n", 100*o.Headroom, spaceFactor)
	fmt.Fprintf(&text, "Prices a month: %g a GiB, %g for each IOPS above %d, %g for each MiB/s above %d.\n",
		o.Prices.GiB, o.Prices.IOPS, baseIOPS, o.Prices.MiBPerSec, baseMiBPerSec)
	fmt.Fprintf(&text, "On the instance: %g a GiB of memory, and %g a GiB of local disk from %s.\n",
		o.Prices.MemoryGiB, o.Prices.LocalDiskGiB, size(minLocalDiskBytes))
	_, err := io.WriteString(w, text.String())
	return err
}

func (a Advice) writeDetail(text *strings.Builder) {
	line := func(label, value string) { fmt.Fprintf(text, "%-15s %s\n", label, value) }
	elapsed := duration(a.Seconds)
	fmt.Fprintf(text, "%s, over %s\n\n", a.Name, report.Duration(elapsed))
	line("IOPS", a.IOPS.describe(count))
	line("Bandwidth", a.BytesPerSec.describe(bandwidth))
	line("Capacity", a.Bytes.describe(size))
	if a.Tiers != (Tiers{}) {
		line("Blocks read", a.Tiers.describe())
	}
	line("Binding budget", a.verdict())
	line("Cheapest gp3", a.GP3.String())
	if a.GP3Split != nil {
		line("Cheaper, split", a.GP3Split.String())
	}
	if m := a.Memory; m == nil {
		line("More memory", "no estimate: no reads reached the volume, or the input does not give the sizes")
	} else {
		line("More memory", fmt.Sprintf("an estimate, not a measurement: %s instead of %s would save %s IOPS and %s a month",
			size(float64(m.ToBytes)), size(float64(m.FromBytes)), m.SavedIOPS.describe(count), m.SavedAMonth.describe(money)))
		line("It assumes", m.Assumption)
	}
	if s := a.NextStep; s != nil {
		line("Next step", s.Cheapest.describe())
	}
	if s := a.NextStep; s != nil && s.Cheapest != BuyNothing {
		line("  IOPS", fmt.Sprintf("%s more, for %s a month", count(s.IOPS), money(s.IOPSAMonth)))
		line("  Memory", fmt.Sprintf("%s more, for %s a month", s.Memory.Bytes.describe(size), s.Memory.AMonth.describe(money)))
		line("  Local disk", fmt.Sprintf("%s of cache, for %s a month", s.LocalDisk.Bytes.describe(size), s.LocalDisk.AMonth.describe(money)))
	}
	if a.Memory != nil && a.Tiers.PageCache+a.Tiers.LocalDisk > 0 {
		text.WriteString("\nThe estimates count only the store's own memory as today's cache, as the size of the other tiers is not known.\n")
	}
	if a.LeftoverBytesPerSec > 0 {
		fmt.Fprintf(text, "\nNothing was written, so the settings leave out %s of merges that finished earlier work.\n", bandwidth(a.LeftoverBytesPerSec))
	}
	if a.Learned {
		text.WriteString("\nThe budget is the one that the store learned, a little below the volume's. Give --budget for what you pay for.\n")
	}
	if elapsed < shortRun {
		text.WriteString("\nA run this short may leave out merges, and its caches may have been cold.\n")
	}
}

func writeOverview(text *strings.Builder, all []Advice) error {
	table := report.Table{Columns: []string{
		"Load", "Binds", "IOPS unused", "MB/s unused", "Space unused", "gp3 GiB", "gp3 IOPS", "gp3 MiB/s", "A month", "Next step", "Est. IOPS saved",
	}}
	for _, a := range all {
		binds, next, saved := "neither", "-", "-"
		if a.Binds || a.Tighter == Unknown {
			binds = string(a.Tighter)
		}
		if a.Memory != nil {
			next = strings.ReplaceAll(string(a.NextStep.Cheapest), "_", " ")
			saved = a.Memory.SavedIOPS.describe(count)
		}
		each := func(n int64) string {
			if a.GP3.Volumes > 1 {
				return fmt.Sprintf("%d x %d", a.GP3.Volumes, n)
			}
			return fmt.Sprint(n)
		}
		table.Rows = append(table.Rows, []string{
			a.Name, binds, a.IOPS.unused(), a.BytesPerSec.unused(), a.Bytes.unused(),
			each(a.GP3.GiB), each(a.GP3.IOPS), each(a.GP3.MiBPerSec), money(a.GP3.MonthlyCost), next, saved,
		})
	}
	if err := table.WriteText(text); err != nil {
		return err
	}
	fmt.Fprintf(text, "\nWhere a budget binds it held the load back, and the settings carry only the rate that was reached.\n"+
		"The last column is an estimate for %d times the memory. %s\nPick one load with --load NAME to see more.\n", memoryFactor, memoryAssumption)
	return nil
}

func (a Advice) verdict() string {
	name := map[Resource]string{IOPS: "IOPS", Bandwidth: "bandwidth"}[a.Tighter]
	switch {
	case a.Tighter == Unknown:
		return "unknown, as the input names no limit or shows no I/O; say what you pay for with --budget"
	case a.Binds:
		return name + ": it may have held the load back, and the settings below carry only the rate that was reached"
	case a.Bursty:
		return "neither on average (" + name + " is nearer), but requests often queued: allow more --headroom for the peaks"
	}
	return "neither; " + name + " would run out first"
}

func (p Purchase) describe() string {
	const toServe = " the cheapest way to serve twice the reads, by the same model"
	switch p {
	case BuyIOPS:
		return "more IOPS are" + toServe
	case BuyMemory:
		return "more memory is" + toServe
	case BuyLocalDisk:
		return "a local disk (Options.LocalCache) is" + toServe
	}
	return "none: twice the reads need nothing more"
}

func (t Tiers) describe() string {
	percent := 100 / float64(t.Memory+t.PageCache+t.LocalDisk+t.Volume)
	return fmt.Sprintf("%.0f%% from the store's memory, %.0f%% the page cache, %.0f%% the local disk, %.0f%% the volume",
		float64(t.Memory)*percent, float64(t.PageCache)*percent, float64(t.LocalDisk)*percent, float64(t.Volume)*percent)
}

func (u Use) describe(format func(float64) string) string {
	if u.Paid == 0 {
		return format(u.Used) + " used"
	}
	return fmt.Sprintf("%s of %s used, %s unused", format(u.Used), format(u.Paid), u.unused())
}

func (u Use) unused() string {
	if u.Paid == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f%%", 100*u.Unused)
}

func (i Interval) describe(format func(float64) string) string {
	low, high := format(i.Low), format(i.High)
	if low == high {
		return low
	}
	return low + " to " + high
}

func count(n float64) string         { return humanize.Comma(int64(n + 0.5)) }
func bandwidth(bytes float64) string { return fmt.Sprintf("%.1f MB/s", bytes/1e6) }
func size(bytes float64) string      { return humanize.IBytes(uint64(bytes)) }
func money(amount float64) string    { return fmt.Sprintf("%.2f", amount) }
