package report

import (
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Table is rows of figures, each named by its first cell. Without Columns it is
// a list of names and their values in words.
type Table struct {
	Title   string
	Note    string
	Columns []string
	Rows    [][]string
}

func (t Table) render() (template.HTML, error) { return execute("table", t) }

// WriteText writes the title, columns and rows for a terminal.
func (t Table) WriteText(w io.Writer) error {
	var b strings.Builder
	for _, cells := range append([][]string{{t.Title}, t.Columns}, t.Rows...) {
		if line := strings.Join(cells, "\t"); line != "" {
			b.WriteString(line + "\n")
		}
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := fmt.Fprint(aligned, b.String()); err != nil {
		return err
	}
	return aligned.Flush()
}

var markdownEscaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "&", `\&`, "|", `\|`, "~", `\~`, "$", `\$`, "\r", " ", "\n", " ")

// Markdown returns the table under a heading, with its note after it.
func (t Table) Markdown() string {
	columns := t.Columns
	if columns == nil {
		columns = []string{"Name", "Value"}
	}
	var b strings.Builder
	b.WriteString("### " + markdownEscaper.Replace(t.Title) + "\n\n")
	for _, cells := range slices.Concat([][]string{columns, slices.Repeat([]string{"---"}, len(columns))}, t.Rows) {
		for _, cell := range cells {
			b.WriteString("| " + markdownEscaper.Replace(cell) + " ")
		}
		b.WriteString("|\n")
	}
	if t.Note != "" {
		b.WriteString("\n" + markdownEscaper.Replace(t.Note) + "\n")
	}
	return b.String()
}
