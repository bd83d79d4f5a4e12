package calls

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// subject is the engine that the others are peers of.
	subject = "sluice"
	// minRatio is the least of the best peer's rate that a cell should reach.
	minRatio = 0.9
	// absent stands for a figure that was not measured.
	absent = "-"
)

const comparisonNotes = `An op is the unit beside the cell's name. Paired figures are Sluice's, then the best peer's.
Allocations are those on Go's heap. Pebble's transaction is an indexed batch, with no conflict check.
`

// A pair is Sluice's cell and the best peer's. One that was not measured has no Ops.
type pair struct {
	name       string
	ours, peer Cell
	peerName   string
}

func (p pair) ratio() float64 { return p.ours.rate() / p.peer.rate() }

func (r Results) pair(name string) pair {
	p := pair{name: name, ours: r.engines[subject][name], peerName: absent}
	for _, engine := range slices.Sorted(maps.Keys(r.engines)) {
		if c := r.engines[engine][name]; engine != subject && c.Ops > 0 && (p.peer.Ops == 0 || c.rate() > p.peer.rate()) {
			p.peer, p.peerName = c, engine
		}
	}
	return p
}

// Comparison returns, as Markdown, each of Sluice's cells beside the best peer's.
func (r Results) Comparison() string {
	rows := [][]string{{"Cell", "Op", "Sluice op/s", "Peer op/s", "Best peer", "Ratio", "CPU µs/op", "Device ops/op", "Device bytes/op", "Allocations/op"}}
	var compared []pair
	for _, name := range CellNames() {
		p, ratio := r.pair(name), absent
		switch {
		case p.ours.Ops == 0 && p.peer.Ops == 0:
			continue
		case p.ours.Ops > 0 && p.peer.Ops > 0:
			compared, ratio = append(compared, p), fmt.Sprintf("%.2f", p.ratio())
		}
		both := func(f func(Cell) float64) string { return figure(p.ours, f) + " / " + figure(p.peer, f) }
		rows = append(rows, []string{
			name, cmp.Or(p.ours.Unit, p.peer.Unit), figure(p.ours, Cell.rate), figure(p.peer, Cell.rate), p.peerName, ratio,
			both(func(c Cell) float64 { return c.microsPerOp(c.CPUTime) }),
			both(func(c Cell) float64 { return c.perOp(c.DeviceOps) }),
			both(func(c Cell) float64 { return c.perOp(c.DeviceBytes) }),
			both(func(c Cell) float64 { return c.perOp(c.Allocations) }),
		})
	}
	return fmt.Sprintf("Calls at %s.\n%s\n%s\n%s", r.settings.describe(), comparisonNotes, table(rows), verdict(compared))
}

func verdict(compared []pair) string {
	if len(compared) == 0 {
		return "No cell has figures for both Sluice and a peer.\n"
	}
	slices.SortStableFunc(compared, func(a, b pair) int { return cmp.Compare(a.ratio(), b.ratio()) })
	var logSum float64
	var slow []string
	for _, p := range compared {
		logSum += math.Log(p.ratio())
		if p.ratio() < minRatio {
			slow = append(slow, fmt.Sprintf("- %.3f %s\n", p.ratio(), p.name))
		}
	}
	return fmt.Sprintf("Geometric mean: %.2f, over %d of the %d cells. Under %g: %d.\n\n%s",
		math.Exp(logSum/float64(len(compared))), len(compared), len(CellNames()), minRatio, len(slow), strings.Join(slow, ""))
}

// Growth returns, as Markdown, how each engine's time for an op and its memory change from r to larger.
func (r Results) Growth(larger Results) string {
	page := fmt.Sprintf("From %s,\nto %s.\n", r.settings.describe(), larger.settings.describe())
	micros := func(c Cell) float64 { return c.microsPerOp(c.Elapsed) }
	devOps := func(c Cell) float64 { return c.perOp(c.DeviceOps) }
	mebibytes := func(c Cell) float64 { return float64(c.PeakRSSBytes) / (1 << 20) }
	for _, engine := range slices.Sorted(maps.Keys(r.engines)) {
		rows := [][]string{{"Cell", "Op", "µs/op", "Time grew", "Device ops/op", "Peak RSS, MiB", "Memory grew"}}
		for _, name := range CellNames() {
			from, to := r.engines[engine][name], larger.engines[engine][name]
			if from.Ops == 0 || to.Ops == 0 {
				continue
			}
			both := func(f func(Cell) float64) string { return figure(from, f) + " to " + figure(to, f) }
			grew := func(f func(Cell) float64) string { return fmt.Sprintf("%.2f", f(to)/f(from)) }
			rows = append(rows, []string{name, from.Unit, both(micros), grew(micros), both(devOps), both(mebibytes), grew(mebibytes)})
		}
		if len(rows) > 1 {
			page += fmt.Sprintf("\n## %s\n\n%s", engine, table(rows))
		}
	}
	return page
}

// figure returns f of c to about three digits.
func figure(c Cell, f func(Cell) float64) string {
	if c.Ops == 0 {
		return absent
	}
	switch x := f(c); {
	case x >= 1e6:
		return fmt.Sprintf("%.2fM", x/1e6)
	case x >= 1e4:
		return fmt.Sprintf("%.1fk", x/1e3)
	case x >= 100 || x < 1e-4:
		return fmt.Sprintf("%.0f", x)
	default:
		return strconv.FormatFloat(x, 'g', 3, 64)
	}
}

// table takes its header from the first row.
func table(rows [][]string) string {
	var text strings.Builder
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
		text.WriteString("| " + strings.Join(row, " | ") + " |\n")
	}
	return text.String()
}
