package report

import (
	"fmt"
	"html/template"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Chart is a Bars, Lines or Timeline.
type Chart interface {
	Block
	figure() (figure, error)
}

// figure is a chart that is ready to draw, with its caption and legend.
type figure struct {
	Title, Note string
	Legend      []legendEntry
	plot        *plot.Plot
	wide        bool
	height      vg.Length
}

type legendEntry struct {
	Name  string
	color color.RGBA
}

// Color returns the entry's colour as CSS writes it.
func (e legendEntry) Color() string {
	return fmt.Sprintf("#%02x%02x%02x", e.color.R, e.color.G, e.color.B)
}

func legendOf(series []Series) (legend []legendEntry) {
	for i, s := range series {
		if s.Name != "" && slices.ContainsFunc(s.Values, finite) {
			legend = append(legend, legendEntry{s.Name, seriesColor(i)})
		}
	}
	return legend
}

// renderChart draws the plot alone, and leaves its caption and legend to the page.
func renderChart(chart Chart) (template.HTML, error) {
	f, err := chart.figure()
	if err != nil {
		return "", err
	}
	width := halfWidth
	if f.wide {
		width = fullWidth
	}
	canvas := vgsvg.New(width, f.height)
	f.plot.Draw(draw.New(canvas))
	svg, err := svgElement(canvas)
	if err != nil {
		return "", err
	}
	return execute("figure", struct {
		figure
		SVG template.HTML
	}{f, template.HTML(svg)}) // vgsvg escapes the text that it draws.
}

// svgElement returns what was drawn, without an XML prolog, which has no place inside HTML.
func svgElement(canvas *vgsvg.Canvas) (string, error) {
	var svg strings.Builder
	_, err := canvas.WriteTo(&svg)
	_, element, _ := strings.Cut(svg.String(), "<svg")
	// Few readers have the font that the text was measured in. Arial has the same widths.
	return "<svg" + strings.ReplaceAll(element, "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,sans-serif;"), err
}
