package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Series is one named colour in a chart. The colour follows from its position,
// so a series with no values keeps the others' colours the same from chart to
// chart. A value that is NaN, or not positive on a log scale, is left out.
type Series struct {
	Name   string
	Values []float64
}

// Axis describes one direction of a chart.
type Axis struct {
	Label string // the unit
	Log   bool
	Max   float64 // reach at least this far, so that charts can share a scale
}

// Level is a named position on an axis, such as a budget or the start of a phase.
type Level struct {
	Name string
	At   float64
}

// A chart fills half the page's width, or all of it; text is the same size in both.
const (
	halfWidth   vg.Length = 420
	fullWidth   vg.Length = 880
	chartHeight vg.Length = 200

	headroom = 1.12 // keeps the label of the highest value inside the chart
)

var (
	// The Okabe-Ito colours, which readers with colour blindness can tell apart.
	palette = []color.RGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff},
		{0x00, 0x9e, 0x73, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x6b, 0x72, 0x80, 0xff}, {0xf0, 0xe4, 0x42, 0xff},
	}
	ink       = color.RGBA{0x37, 0x41, 0x51, 0xff}
	gridColor = color.RGBA{0xe5, 0xe7, 0xeb, 0xff}
	dashed    = draw.LineStyle{Color: ink, Width: 0.8, Dashes: []vg.Length{4, 3}}
)

func seriesColor(i int) color.RGBA { return palette[i%len(palette)] }

func labelStyle(size vg.Length) text.Style {
	return text.Style{
		Color:   ink,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: plot.DefaultTextHandler,
	}
}

func (a Axis) shows(v float64) bool { return finite(v) && (v > 0 || !a.Log) }

// apply makes the plot's axis span values: from zero, or on a log scale from a power of ten.
func (a Axis) apply(to *plot.Axis, values []float64, stretch float64) {
	values = slices.DeleteFunc(append(slices.Clone(values), a.Max), func(v float64) bool { return !finite(v) || v <= 0 })
	if len(values) == 0 {
		values = []float64{1}
	}
	to.Label.Text = a.Label
	to.Min, to.Max = 0, slices.Max(values)*stretch
	to.Tick.Marker = plot.TickerFunc(linearTicks)
	if a.Log {
		to.Min = math.Pow(10, math.Ceil(math.Log10(slices.Min(values)/1.2))-1)
		to.Max = to.Min * math.Pow(slices.Max(values)/to.Min, stretch)
		to.Scale = plot.LogScale{}
		to.Tick.Marker = plot.TickerFunc(logTicks)
	}
}

// linearTicks steps by 1, 2 or 5 times a power of ten; gonum's own often label just two values.
func linearTicks(_, hi float64) (ticks []plot.Tick) {
	const mostSteps = 6
	step := math.Pow(10, math.Floor(math.Log10(hi/mostSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if hi/(step*factor) <= mostSteps {
			step *= factor
			break
		}
	}
	for i := 0.0; i*step <= hi; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: Number(i * step)})
	}
	return ticks
}

func logTicks(lo, hi float64) (ticks []plot.Tick) {
	for v := lo; v <= hi; v *= 10 {
		ticks = append(ticks, plot.Tick{Value: v, Label: Number(v)})
	}
	return ticks
}

// newPlot returns an empty plot in the page's style, whose y axis spans the series and limits.
func newPlot(y Axis, series []Series, limits []Level) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = labelStyle(9).Font, ink
		axis.Tick.Label.Font, axis.Tick.Label.Color = labelStyle(9).Font, ink
		axis.Label.Padding, axis.Padding = 4, 0
		axis.Color, axis.Tick.Color, axis.Tick.Length = gridColor, gridColor, 4
	}
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: gridColor, Width: 0.6}})

	var values []float64
	for _, s := range series {
		values = append(values, s.Values...)
	}
	for _, l := range limits {
		values = append(values, l.At)
	}
	y.apply(&p.Y, values, headroom)
	return p
}

// painter draws on a plot, given the functions that place its x and y values on the canvas.
type painter func(c draw.Canvas, x, y func(float64) vg.Length)

func (paint painter) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	paint(c, x, y)
}

// limitLines draws a named dashed line across the chart for each limit above zero.
func limitLines(limits []Level) painter {
	return func(c draw.Canvas, _, y func(float64) vg.Length) {
		style := labelStyle(8)
		style.XAlign = draw.XRight
		for _, l := range limits {
			if l.At > 0 {
				c.StrokeLine2(dashed, c.Min.X, y(l.At), c.Max.X, y(l.At))
				c.FillText(style, vg.Point{X: c.Max.X - 2, Y: y(l.At) + 1}, l.Name)
			}
		}
	}
}
