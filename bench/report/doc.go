// Package report renders saved results as Markdown tables and SVG charts, always
// against whichever peer did best in that phase. It is not a stable API.
package report
