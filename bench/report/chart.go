package report

import (
	"bytes"
	"cmp"
	"image/color"
	"math"
	"slices"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/sluice/sluice/bench/engine"
	"github.com/sluice/sluice/bench/result"
	"github.com/sluice/sluice/bench/shape"
)

// The chart's measurements, in points. Its width suits a README.
const (
	chartWidth  vg.Length = 660
	margin      vg.Length = 16
	headHeight  vg.Length = 98
	footHeight  vg.Length = 26
	labelWidth  vg.Length = 104 // for a row's name
	figureWidth vg.Length = 104 // for the figure after the longest bar
	barHeight   vg.Length = 10
	barPitch    vg.Length = 11.5
	rowGap      vg.Length = 12
)

var (
	ink   = color.RGBA{0x1f, 0x29, 0x37, 0xff}
	muted = color.RGBA{0x5b, 0x64, 0x72, 0xff}
	rule  = color.RGBA{0xe5, 0xe7, 0xeb, 0xff}

	familyColors = map[string]color.RGBA{
		engine.Sluice: {0x0b, 0x6b, 0xcb, 0xff},
		"RocksDB":     {0xf0, 0xb0, 0x4c, 0xff},
		"Pebble":      {0x9c, 0xa9, 0xb9, 0xff},
		"Badger":      {0xcf, 0xb8, 0xdc, 0xff},
	}

	captions = map[string]string{
		"Load": "bulk inserts", "A": "50% reads, 50% updates", "B": "95% reads", "C": "reads only",
		"D": "reads of new records", "E": "short scans", "F": "read-modify-write", "Durable": "synced inserts",
		"Overwrite": "uniform updates", "Uniform": "reads after reopening", "UniformC": "uniform reads", "DurableA": "A, synced",
		"Settle": "after Load", geometricMean: "of all phases",
	}
)

func caption(row string) string {
	if s, err := shape.Find(row); err == nil {
		return s.About
	}
	return captions[row]
}

// Chart returns an SVG image with a row for each phase and a panel for each
// metric; nil stands for throughput and P99.9. A product's bar is its best
// configuration in that row and panel.
func (r Run) Chart(metrics []Metric) ([]byte, error) {
	if metrics == nil {
		metrics = []Metric{Throughput, P999}
	}
	rows := r.columns(metrics[0])
	height := headHeight + footHeight
	for _, row := range rows {
		height += r.rowHeight(metrics[0], row)
	}
	svg := vgsvg.New(chartWidth, height)
	c := canvas{draw.New(svg)}
	c.box(color.White, 0, 0, chartWidth, height)
	r.drawHead(c)

	panelWidth := (chartWidth - 2*margin - labelWidth) / vg.Length(len(metrics))
	panelX := func(i int) vg.Length { return margin + labelWidth + vg.Length(i)*panelWidth }
	for i, m := range metrics {
		hint := map[direction]string{higher: "higher is better", lower: "lower is better"}[m.better]
		end := c.text(bold(10, ink), panelX(i), headHeight-12, m.title)
		c.text(regular(8.5, muted), end+6, headHeight-11.5, hint)
	}
	y := headHeight
	for _, row := range rows {
		rowHeight := r.rowHeight(metrics[0], row)
		c.box(rule, margin, y, chartWidth-2*margin, 0.75)
		c.text(bold(10, ink), margin, y+rowHeight/2-5, row)
		c.text(regular(8, muted), margin, y+rowHeight/2+6, caption(row))
		for i, m := range metrics {
			r.drawBars(c, m, row, r.families(metrics[0], row), panelX(i), y+rowGap/2+1, panelWidth-figureWidth)
		}
		y += rowHeight
	}
	c.text(regular(8, muted), margin, y+footHeight/2,
		"Each peer's bar is its best configuration for that figure. Each row has its own scale. × is Sluice against the best peer.")

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return nil, err
	}
	// Arial has the same letter widths, for readers who lack the font that we measured with.
	return bytes.ReplaceAll(out.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,sans-serif")), nil
}

func (r Run) drawHead(c canvas) {
	c.text(bold(14, ink), margin, 22, r.about)
	settings := Describe(r.trials[0].Settings)
	if !r.alike() {
		settings = "The engines ran with different settings, so the ratios may mislead."
	}
	c.text(regular(9, muted), margin, 40, settings)
	x := margin
	for _, family := range r.families(Disk, r.phases[0]) {
		c.box(familyColor(family), x, 55, barHeight, barHeight)
		x = c.text(regular(10, ink), x+barHeight+5, 60, family) + 16
	}
}

// families lists the products that have a figure in a row.
func (r Run) families(m Metric, row string) []string {
	var families []string
	for _, t := range r.trials {
		if !math.IsNaN(r.value(m, row, t)) {
			families = append(families, t.Family)
		}
	}
	return slices.Compact(families)
}

func (r Run) rowHeight(m Metric, row string) vg.Length {
	const linesOfLabel = 2
	return rowGap + barPitch*vg.Length(max(len(r.families(m, row)), linesOfLabel))
}

// drawBars draws one row of one panel, its longest bar as long as width.
func (r Run) drawBars(c canvas, m Metric, row string, families []string, x, y, width vg.Length) {
	values, longest := make([]float64, len(families)), 0.0
	for i, family := range families {
		values[i] = r.best(m, row, func(t result.Trial) bool { return t.Family == family })
		longest = pick(higher, longest, values[i])
	}
	for i, v := range values {
		if math.IsNaN(v) {
			continue
		}
		top, length := y+vg.Length(i)*barPitch, max(width*vg.Length(v/cmp.Or(longest, 1)), 1)
		c.box(familyColor(families[i]), x, top, length, barHeight)
		if families[i] != engine.Sluice {
			c.text(regular(8.5, muted), x+length+4, top+barHeight/2, m.format(v))
			continue
		}
		end := c.text(bold(8.5, ink), x+length+4, top+barHeight/2, m.format(v))
		c.text(bold(9.5, familyColor(engine.Sluice)), end+5, top+barHeight/2, show(m.advantage, r.versusPeers(m, row)))
	}
}

// advantage words a ratio so that a reader need not invert it.
func (m Metric) advantage(ratio float64) string {
	switch {
	case m.better == higher || ratio == 0:
		return multiple(ratio)
	case ratio < 1:
		return multiple(1/ratio) + " lower"
	}
	return multiple(ratio) + " higher"
}

func familyColor(family string) color.RGBA { return cmp.Or(familyColors[family], muted) }

// A canvas measures y from the top, as the chart is laid out.
type canvas struct{ draw.Canvas }

func (c canvas) box(fill color.Color, x, y, width, height vg.Length) {
	top := c.Max.Y - y
	c.FillPolygon(fill, []vg.Point{{X: x, Y: top}, {X: x + width, Y: top}, {X: x + width, Y: top - height}, {X: x, Y: top - height}})
}

// text writes s from x, centred on y, and returns where it ends.
func (c canvas) text(style text.Style, x, y vg.Length, s string) vg.Length {
	if s != "" {
		c.FillText(style, vg.Point{X: x, Y: c.Max.Y - y}, s)
	}
	return x + style.Width(s)
}

func regular(size vg.Length, fill color.Color) text.Style {
	return text.Style{
		Color: fill, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

func bold(size vg.Length, fill color.Color) text.Style {
	style := regular(size, fill)
	style.Font.Weight = xfont.WeightBold
	return style
}
