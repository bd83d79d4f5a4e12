package main

import (
	"io"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// progressUnit says what a progress bar counts.
type progressUnit int

const (
	inItems progressUnit = iota
	inBytes
	inPercent // for work whose own unit would mean nothing to the user
)

// barWidth leaves half of an 80-column line for the label and the counts.
const barWidth = 40

// progressBar shows long work on standard error, if that is a terminal.
// It is safe for concurrent use.
type progressBar struct {
	screen *mpb.Progress
	bar    *mpb.Bar
	label  atomic.Pointer[string]
}

// isTerminal reports whether w is a terminal.
func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// startProgress shows a bar, or a spinner if total is 0. Call stop before printing anything.
func startProgress(cmd *cobra.Command, label string, total int64, unit progressUnit) *progressBar {
	var out io.Writer // With none, mpb draws nothing.
	if isTerminal(cmd.ErrOrStderr()) {
		out = cmd.ErrOrStderr()
	}
	p := &progressBar{screen: mpb.New(mpb.WithOutput(out))}
	p.setLabel(label)

	style, width := mpb.BarFillerBuilder(mpb.SpinnerStyle()), 1
	var after []decor.Decorator
	switch unit {
	case inItems:
		after = append(after, decor.CurrentNoUnit("%d "))
	case inBytes:
		after = append(after, decor.CurrentKibiByte("% .1f "))
	}
	if total > 0 {
		style, width = mpb.BarStyle(), barWidth
		after = append(after, decor.Percentage())
	}
	p.bar = p.screen.New(0, style,
		mpb.BarWidth(width),
		mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return "\r" + *p.label.Load() })), // over an echoed ^C
		mpb.AppendDecorators(after...))
	p.bar.SetTotal(total, false) // Given to New, it would end the bar when full, which may be before the work does.
	return p
}

func (p *progressBar) add(n int64)           { p.bar.IncrInt64(n) }
func (p *progressBar) set(n int64)           { p.bar.SetCurrent(n) }
func (p *progressBar) setTotal(n int64)      { p.bar.SetTotal(n, false) }
func (p *progressBar) setLabel(label string) { p.label.Store(&label) }

// progressSteps is the total of a bar that setFraction drives.
const progressSteps = 1000

func (p *progressBar) setFraction(done float64) { p.set(int64(done * progressSteps)) }

// Write counts b, so that io.TeeReader and io.MultiWriter can drive the bar.
func (p *progressBar) Write(b []byte) (int, error) {
	p.add(int64(len(b)))
	return len(b), nil
}

// stop erases the bar. It may be called twice.
func (p *progressBar) stop() {
	p.bar.Abort(true)
	p.screen.Wait()
}
