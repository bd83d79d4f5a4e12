package ycsb

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestSummaryHasTheFormOfGoYCSB(t *testing.T) {
	const us = time.Microsecond
	l := Latency{Count: 5, Mean: 4 * us, Min: us, P50: 2 * us, P90: 3 * us, P95: 5 * us, P99: 6 * us, P999: 7 * us, P9999: 8 * us, Max: 9 * us}
	figures := " - Takes(s): 2.0, Count: 5, OPS: 2.5, Avg(us): 4, Min(us): 1, Max(us): 9, " +
		"50th(us): 2, 90th(us): 3, 95th(us): 5, 99th(us): 6, 99.9th(us): 7, 99.99th(us): 8\n"
	got := Result{Elapsed: 2 * time.Second, Total: l, Kinds: map[Kind]Latency{Read: l}, NotFound: 1}.Summary()
	if want := "READ  " + figures + "TOTAL " + figures + "NOT_FOUND - Count: 1\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestResultSurvivesJSON(t *testing.T) {
	d, _ := loaded(t)
	want := run(t, d, "F", "operationcount=100")
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got Result
	if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s came back as %+v, %v", text, got, err)
	}
}
