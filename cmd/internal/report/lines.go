package report

import (
	"html/template"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Lines is a chart with one line for each series.
type Lines struct {
	Title, Note string
	Wide        bool // for a chart outside a Row
	X, Y        Axis
	At          []float64 // the x of each value
	Series      []Series  // each with one value for each x, or none
	Limits      []Level   // on the y axis
	Marks       []Level   // on the x axis
}

// fewPoints is the most that get a dot each and, on a log scale, a tick each.
const fewPoints = 16

func (l Lines) render() (template.HTML, error) { return renderChart(l) }

func (l Lines) figure() (figure, error) {
	if err := checkLengths(l.Title, l.Series, len(l.At)); err != nil {
		return figure{}, err
	}
	p := newPlot(l.Y, l.Series, l.Limits)
	l.X.apply(&p.X, l.At, 1.02)
	few := len(l.At) > 0 && len(l.At) <= fewPoints
	if l.X.Log && few && slices.Min(l.At) > 0 { // Each point gets a tick of its own.
		var ticks plot.ConstantTicks
		for _, at := range l.At {
			ticks = append(ticks, plot.Tick{Value: at, Label: Number(at)})
		}
		p.X.Min, p.X.Tick.Marker = slices.Min(l.At)/1.15, ticks
	}
	p.Add(painter(l.paint), limitLines(l.Limits), markLines(l.Marks))
	return figure{l.Title, l.Note, legendOf(l.Series), p, l.Wide, chartHeight}, nil
}

func (l Lines) paint(c draw.Canvas, x, y func(float64) vg.Length) {
	for i, s := range l.Series {
		var points []vg.Point
		for j, v := range s.Values {
			if l.X.shows(l.At[j]) && l.Y.shows(v) {
				points = append(points, vg.Point{X: x(l.At[j]), Y: y(v)})
			}
		}
		c.StrokeLines(draw.LineStyle{Color: seriesColor(i), Width: 1.5}, points)
		if len(points) <= fewPoints {
			for _, point := range points {
				c.DrawGlyphNoClip(draw.GlyphStyle{Color: seriesColor(i), Radius: 2.2, Shape: draw.CircleGlyph{}}, point)
			}
		}
	}
}

// markLines draws a named vertical line for each mark inside the chart.
func markLines(marks []Level) painter {
	return func(c draw.Canvas, x, _ func(float64) vg.Length) {
		style := labelStyle(8)
		style.YAlign = draw.YTop
		for _, m := range marks {
			if at := x(m.At); c.ContainsX(at) {
				c.StrokeLine2(draw.LineStyle{Color: ink, Width: 0.4}, at, c.Min.Y, at, c.Max.Y)
				c.FillText(style, vg.Point{X: at + 3, Y: c.Max.Y}, m.Name)
			}
		}
	}
}
