package report

import (
	"fmt"
	"html/template"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Bars is a chart of grouped bars, each labelled with its value.
type Bars struct {
	Title, Note string
	Wide        bool // for a chart outside a Row
	Y           Axis
	Groups      []string
	Series      []Series // each with one value for each group, or none
	Limits      []Level
}

const (
	groupShare            = 0.86 // of the space between groups that their bars fill
	maxBarWidth vg.Length = 44
)

func (b Bars) render() (template.HTML, error) { return renderChart(b) }

func (b Bars) figure() (figure, error) {
	if err := checkLengths(b.Title, b.Series, len(b.Groups)); err != nil {
		return figure{}, err
	}
	p := newPlot(b.Y, b.Series, b.Limits)
	var ticks plot.ConstantTicks
	for i, name := range b.Groups {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: name})
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.5, float64(len(b.Groups))-0.5, ticks
	p.Add(painter(b.paint), limitLines(b.Limits))
	return figure{b.Title, b.Note, legendOf(b.Series), p, b.Wide, chartHeight}, nil
}

// paint stands in for gonum's bar chart, which cannot use a log scale or leave a bar out.
func (b Bars) paint(c draw.Canvas, x, y func(float64) vg.Length) {
	var drawn []int
	for i, s := range b.Series {
		if slices.ContainsFunc(s.Values, finite) {
			drawn = append(drawn, i)
		}
	}
	width := min(maxBarWidth, (x(1)-x(0))*groupShare/vg.Length(len(drawn)))
	for slot, i := range drawn {
		for group, v := range b.Series[i].Values {
			if !b.Y.shows(v) {
				continue
			}
			left := x(float64(group)) + width*(vg.Length(slot)-vg.Length(len(drawn))/2)
			bar := vg.Rectangle{Min: vg.Point{X: left + 0.5, Y: c.Min.Y}, Max: vg.Point{X: left + width - 0.5, Y: y(v)}}
			c.SetColor(seriesColor(i))
			c.Fill(bar.Path())
			label, style := Number(v), labelStyle(8.5)
			style.Font.Size *= min(1, (width-1)/style.Width(label))
			style.XAlign = draw.XCenter
			c.FillText(style, vg.Point{X: left + width/2, Y: y(v) + 2}, label)
		}
	}
}

func checkLengths(title string, series []Series, want int) error {
	for _, s := range series {
		if n := len(s.Values); n != 0 && n != want {
			return fmt.Errorf("chart %q: series %q has %d values, want %d", title, s.Name, n, want)
		}
	}
	return nil
}
