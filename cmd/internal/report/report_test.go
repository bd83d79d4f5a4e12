package report

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
)

func html(t *testing.T, blocks ...Block) string {
	t.Helper()
	var b strings.Builder
	if err := (Page{Sections: []Section{{Blocks: blocks}}}).WriteHTML(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func charts(name string, log bool, values ...float64) []Block {
	axis := Axis{Label: name, Log: log}
	series := []Series{{name, values}, {Name: "absent"}}
	levels := []Level{{name, 1}}
	at := []float64{1, 2, 3}[:len(values)]
	return []Block{
		Bars{Title: name, Note: name, Y: axis, Groups: slices.Repeat([]string{name}, len(values)), Series: series, Limits: levels},
		Lines{Title: name, X: axis, Y: axis, At: at, Series: series, Limits: levels, Marks: levels},
		Timeline{Title: name, Unit: name, Seconds: at, Series: series, Limits: levels, Marks: levels},
	}
}

func TestTextStaysText(t *testing.T) {
	const s = `"><script>alert(1)</script>`
	page := html(t, Text(s), Heading(s), Row(charts(s, false, 1, 2)),
		Fold{Title: s, Blocks: []Block{Cited{s, Table{s, s, []string{s}, [][]string{{s, s}}}}}},
		Findings{{s, s, s, s, s}})
	if strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;") {
		t.Error("text reached the page as markup, or not at all")
	}
}

func TestChartsTakeAnyValues(t *testing.T) {
	for _, values := range [][]float64{{}, {0}, {5}, {0, 0, 0}, {math.NaN(), math.Inf(1), 3}, {1e-6, 0, 1e12}} {
		for _, log := range []bool{false, true} {
			page := html(t, charts("x", log, values...)...)
			if strings.Count(page, "<svg") != 3 {
				t.Errorf("%v, log %t: want three charts", values, log)
			}
			for _, unwanted := range []string{"NaN", "Inf", "absent", "<?xml", "ZgotmplZ"} {
				if strings.Contains(page, unwanted) {
					t.Errorf("%v, log %t: the page has %q", values, log, unwanted)
				}
			}
		}
	}
}

func TestUnevenSeriesIsAnError(t *testing.T) {
	_, err := Bars{Groups: []string{"a"}, Series: []Series{{"s", []float64{1, 2}}}}.render()
	if err == nil {
		t.Error("two values for one group were accepted")
	}
}

func TestTimelineStacks(t *testing.T) {
	tops := Timeline{Seconds: []float64{1, 2}, Series: []Series{{"a", []float64{1, 2}}, {"b", []float64{10, math.NaN()}}}}.stack()
	if !slices.Equal(tops[0].Values, []float64{1, 2}) || !slices.Equal(tops[1].Values, []float64{11, 2}) {
		t.Errorf("got %v", tops)
	}
}

func TestFormats(t *testing.T) {
	for v, want := range map[float64]string{0: "0", 0.012345: "0.0123", 45.67: "45.7", 999.7: "1k", 7890: "7.89k", 1.2e6: "1.2M"} {
		if got := Number(v); got != want {
			t.Errorf("Number(%v) = %q, want %q", v, got, want)
		}
	}
	for d, want := range map[time.Duration]string{850e3: "850 µs", 12345e3: "12.3 ms", 9997e5: "1 s", 29e8: "2.9 s"} {
		if got := Duration(d); got != want {
			t.Errorf("Duration(%v) = %q, want %q", d, got, want)
		}
	}
}

func TestTableAsText(t *testing.T) {
	var b strings.Builder
	err := Table{Title: "Speed", Columns: []string{"Mode", "A"}, Rows: [][]string{{"unlimited", "1"}}}.WriteText(&b)
	if want := "Speed\nMode       A\nunlimited  1\n"; err != nil || b.String() != want {
		t.Errorf("got %q, %v; want %q", b.String(), err, want)
	}
}

func TestImageAndMarkdownKeepTextAsText(t *testing.T) {
	const hostile = "<b>a|b</b>\n[c]"
	var svg strings.Builder
	if err := (Image{Bars{Title: hostile, Groups: []string{"g"}, Series: []Series{{hostile, []float64{1}}}}}).WriteSVG(&svg); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal([]byte(svg.String()), new(struct{})); err != nil || strings.Count(svg.String(), "&lt;b&gt;") != 2 {
		t.Errorf("got %v and %s", err, &svg)
	}
	got := Table{Title: "T", Columns: []string{"x"}, Rows: [][]string{{hostile}}}.Markdown()
	if want := "### T\n\n| x |\n| --- |\n| \\<b>a\\|b\\</b> \\[c] |\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
