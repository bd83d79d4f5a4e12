package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/db"
)

func withMeter(t *testing.T, test func(*testing.T, Meter)) {
	synctest.Test(t, func(t *testing.T) {
		store, err := db.OpenInMemory(options)
		check(t, err)
		defer func() { check(t, store.Close()) }()
		test(t, Meter{store})
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func TestEveryUnitIsBilledOnce(t *testing.T) {
	const clients, events = 8, 100
	withMeter(t, func(t *testing.T, m Meter) {
		var group sync.WaitGroup
		for client := range clients {
			group.Go(func() {
				for n := range events { // each event is sent by two clients
					check(t, m.Record(t.Context(), "acme", Event{ID: fmt.Sprint(client/2, "-", n), Units: 1}))
					if n%25 == 24 {
						_, err := m.Bill(t.Context(), "acme")
						check(t, err)
					}
				}
			})
		}
		const want = clients / 2 * events
		var billed int64
		for last := uint64(0); billed < want && !t.Failed(); {
			invoices, err := m.InvoicesAfter(t.Context(), last)
			check(t, err)
			for _, invoice := range invoices {
				billed, last = billed+invoice.Units, invoice.Number
			}
		}
		group.Wait()
		if usage, err := m.Usage(t.Context(), "acme"); billed != want || usage.Units != 0 || usage.Latest != nil || err != nil {
			t.Errorf("billed %d of %d, and left %+v, %v", billed, want, usage, err)
		}
	})
}

func TestAnIDIsForgottenAfterTheRetryWindow(t *testing.T) {
	withMeter(t, func(t *testing.T, m Meter) {
		for _, pause := range []time.Duration{0, time.Hour, retryWindow} {
			time.Sleep(pause)
			check(t, m.Record(t.Context(), "acme", Event{ID: "same", Units: 1}))
		}
		if usage, err := m.Usage(t.Context(), "acme"); usage.Units != 2 {
			t.Errorf("usage is %+v, %v", usage, err)
		}
	})
}

func TestHTTP(t *testing.T) {
	withMeter(t, func(t *testing.T, m Meter) {
		for _, step := range []struct {
			method, path, body string
			status             int
			answer             string
		}{
			{"POST", "/tenants/acme/events", `{"id": "a", "units": 5}`, http.StatusOK, ""},
			{"POST", "/tenants/acme/events", `{"id": "b", "units": 2}`, http.StatusOK, ""},
			{"POST", "/tenants/acme2/events", `{"id": "a", "units": 1}`, http.StatusOK, ""},
			{"POST", "/tenants/acme/events", `{"units": 1}`, http.StatusBadRequest, "an id"},
			{"GET", "/tenants/acme%2Fa", "", http.StatusBadRequest, "name"},
			{"GET", "/tenants/acme", "", http.StatusOK, `{"units":7,"latest":[{"id":"b","units":2},{"id":"a","units":5}]}`},
			{"POST", "/tenants/acme/invoices", "", http.StatusOK, `{"tenant":"acme","units":7}`},
			{"GET", "/tenants/acme2", "", http.StatusOK, `{"units":1,"latest":[{"id":"a","units":1}]}`},
			{"GET", "/invoices?after=0", "", http.StatusOK, `","tenant":"acme","units":7}]`},
			{"GET", "/invoices?after=x", "", http.StatusBadRequest, "number"},
		} {
			w := httptest.NewRecorder()
			m.Handler().ServeHTTP(w, httptest.NewRequest(step.method, step.path, strings.NewReader(step.body)))
			if w.Code != step.status || !strings.Contains(w.Body.String(), step.answer) {
				t.Errorf("%s %s: %d %s", step.method, step.path, w.Code, w.Body)
			}
		}
	})
}
