package calls

import (
	"strings"
	"testing"
	"time"
)

func TestEachCellIsComparedWithItsBestPeer(t *testing.T) {
	rates := func(get, put, has int64) cellsByName {
		return cellsByName{
			"1k/get": {Ops: get, Elapsed: time.Second},
			"1k/put": {Ops: put, Elapsed: time.Second},
			"1k/has": {Ops: has, Elapsed: time.Second},
		}
	}
	r := Results{engines: map[string]cellsByName{subject: rates(800, 200, 5), "a": rates(100, 300, 0), "b": rates(50, 400, 0)}}
	page := r.Comparison()
	for _, want := range []string{"| 800 | 100 | a | 8.00 |", "| 200 | 400 | b | 0.50 |", "| 5 | - | - | - |", "mean: 2.00, over 2 of", "Under 0.9: 1.\n\n- 0.500 1k/put\n"} {
		if !strings.Contains(page, want) {
			t.Errorf("want %q in:\n%s", want, page)
		}
	}
}
