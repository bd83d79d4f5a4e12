package report

import (
	"fmt"
	"html/template"
	"io"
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
