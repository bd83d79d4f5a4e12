package report

import (
	"image/color"
	"io"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	// imageWidth fills the text column of a Markdown page without being scaled down.
	imageWidth    vg.Length = 660
	imageMargin   vg.Length = 10
	captionHeight vg.Length = 24
	swatchSize    vg.Length = 8
)

// Image is charts one above the other, for a file of their own. It leaves out their notes.
type Image []Chart

// WriteSVG draws the image on white, so that it can be read on a dark page too.
func (im Image) WriteSVG(w io.Writer) error {
	var figures []figure
	height := imageMargin
	for _, chart := range im {
		f, err := chart.figure()
		if err != nil {
			return err
		}
		figures, height = append(figures, f), height+captionHeight+f.height+imageMargin
	}
	canvas := vgsvg.New(imageWidth, height)
	c := draw.New(canvas)
	c.SetColor(color.White)
	c.Fill(c.Path())
	c.Min.X, c.Max.X = imageMargin, imageWidth-imageMargin
	axisWidth := func(f figure) vg.Length { return f.plot.DataCanvas(c).Min.X - c.Min.X }
	var widest vg.Length
	for _, f := range figures {
		widest = max(widest, axisWidth(f))
	}
	for _, f := range figures {
		c.Max.Y = height - imageMargin - captionHeight
		c.Min.Y = c.Max.Y - f.height
		f.drawCaption(c)
		f.plot.Draw(draw.Crop(c, widest-axisWidth(f), 0, 0, 0)) // so that timelines line up
		height = c.Min.Y
	}
	svg, err := svgElement(canvas)
	if err == nil {
		_, err = io.WriteString(w, svg)
	}
	return err
}

// drawCaption puts the title and the legend on one line above c.
func (f figure) drawCaption(c draw.Canvas) {
	title, name := labelStyle(11), labelStyle(9)
	title.YAlign, name.YAlign = draw.YCenter, draw.YCenter
	at := vg.Point{X: c.Min.X, Y: c.Max.Y + captionHeight*2/3}
	c.FillText(title, at, f.Title)
	at.X = c.Max.X
	for _, e := range slices.Backward(f.Legend) {
		at.X -= name.Width(e.Name)
		c.FillText(name, at, e.Name)
		corner := vg.Point{X: at.X - 1.5*swatchSize, Y: at.Y - swatchSize/2}
		c.SetColor(e.color)
		c.Fill(vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: swatchSize, Y: swatchSize})}.Path())
		at.X = corner.X - swatchSize
	}
}
