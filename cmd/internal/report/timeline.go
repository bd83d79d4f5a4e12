package report

import (
	"html/template"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Timeline is a chart of series stacked on one another over time.
type Timeline struct {
	Title, Note string
	Wide        bool // for a chart outside a Row
	Unit        string
	Seconds     []float64 // ascending; each value holds from the second before its own, the first from 0
	Series      []Series  // each with one value for each of Seconds, or none
	Limits      []Level
	Marks       []Level // in seconds
}

// timelineHeight is low so that several timelines of one run fit a screen.
const timelineHeight vg.Length = 160

func (t Timeline) render() (template.HTML, error) { return renderChart(t) }

func (t Timeline) figure() (figure, error) {
	if err := checkLengths(t.Title, t.Series, len(t.Seconds)); err != nil {
		return figure{}, err
	}
	tops := t.stack()
	p := newPlot(Axis{Label: t.Unit}, tops, t.Limits)
	p.Y.Max *= headroom // The marks' names sit above the limits' names.
	Axis{Label: "seconds"}.apply(&p.X, t.Seconds, 1)
	p.Add(painter(func(c draw.Canvas, x, y func(float64) vg.Length) {
		for i, top := range slices.Backward(tops) { // Each lower series covers the foot of those above.
			outline := []vg.Point{c.Min}
			from := c.Min.X
			for j, v := range top.Values {
				if last, level := outline[len(outline)-1].Y, rounded(y(v)); level != last {
					outline = append(outline, vg.Point{X: from, Y: last}, vg.Point{X: from, Y: level})
				}
				from = rounded(x(t.Seconds[j]))
			}
			c.FillPolygon(seriesColor(i), append(outline, vg.Point{X: from, Y: outline[len(outline)-1].Y}, vg.Point{X: from, Y: c.Min.Y}))
		}
	}), limitLines(t.Limits), markLines(t.Marks))
	return figure{t.Title, t.Note, legendOf(t.Series), p, t.Wide, timelineHeight}, nil
}

// rounded drops detail too fine to see, which would make up most of the file.
func rounded(l vg.Length) vg.Length { return vg.Length(math.Round(2*float64(l)) / 2) }

// stack returns the running totals of the series.
func (t Timeline) stack() []Series {
	tops := make([]Series, len(t.Series))
	total := make([]float64, len(t.Seconds))
	for i, s := range t.Series {
		for j, v := range s.Values {
			if finite(v) && v > 0 {
				total[j] += v
			}
		}
		tops[i].Values = slices.Clone(total)
	}
	return tops
}
