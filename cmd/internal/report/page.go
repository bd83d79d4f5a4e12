package report

import (
	_ "embed"
	"html/template"
	"io"
	"strings"
)

//go:embed page.html
var pageTemplates string

//go:embed page.css
var pageStyle string

var templates *template.Template

// The templates call back into blocks that use the templates, which a variable's initializer may not do.
func init() {
	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"render": Block.render,
		"style":  func() template.CSS { return template.CSS(pageStyle) },
	}).Parse(pageTemplates))
}

// Page is a whole report.
type Page struct {
	Title    string
	Lead     string // a sentence or two under the title
	Sections []Section
}

// Section is a part of a page with an entry in its menu.
type Section struct {
	Title  string
	Blocks []Block
}

// WriteHTML renders the page to w.
func (p Page) WriteHTML(w io.Writer) error { return templates.ExecuteTemplate(w, "page", p) }

// Block is a Text, Heading, Row, Fold, Cited, Findings, Table, Bars, Lines or Timeline.
type Block interface {
	render() (template.HTML, error)
}

// Text is a paragraph.
type Text string

// Heading divides a section.
type Heading string

// Row sets its blocks side by side, two to a line where the window is wide enough.
type Row []Block

// Fold hides its blocks until the reader opens it.
type Fold struct {
	Title  string
	Open   bool
	Blocks []Block
}

// Cited sets a block apart as holding someone else's figures rather than measurements.
type Cited struct {
	Source string
	Block  Block
}

// Findings is a list of conclusions.
type Findings []Finding

// Finding is a claim and the evidence about it. Empty fields are left out.
type Finding struct {
	Claim    string
	Verdict  string // a word or two, such as "Reproduced"
	Tone     Tone
	Measured string
	Cited    string // what the source of the claim reported
}

// Tone colours a verdict.
type Tone string

// The zero Tone is neutral.
const (
	Good Tone = "good"
	Bad  Tone = "bad"
)

func (t Text) render() (template.HTML, error)     { return execute("text", t) }
func (h Heading) render() (template.HTML, error)  { return execute("heading", h) }
func (r Row) render() (template.HTML, error)      { return execute("row", r) }
func (f Fold) render() (template.HTML, error)     { return execute("fold", f) }
func (c Cited) render() (template.HTML, error)    { return execute("cited", c) }
func (f Findings) render() (template.HTML, error) { return execute("findings", f) }

func execute[T any](name string, data T) (template.HTML, error) {
	var b strings.Builder
	err := templates.ExecuteTemplate(&b, name, data)
	return template.HTML(b.String()), err
}
