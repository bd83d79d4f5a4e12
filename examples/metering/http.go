package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
)

const maxEventBytes = 1 << 10

var (
	errBadRequest = errors.New("bad request")
	tenantName    = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

// Handler serves the meter.
func (m Meter) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /tenants/{tenant}/events", forTenant(func(r *http.Request, tenant string) (e Event, err error) {
		if err := json.NewDecoder(io.LimitReader(r.Body, maxEventBytes)).Decode(&e); err != nil || e.ID == "" || e.Units <= 0 {
			return e, fmt.Errorf("%w: an event is JSON with an id and a positive number of units", errBadRequest)
		}
		return e, m.Record(r.Context(), tenant, e)
	}))
	mux.Handle("GET /tenants/{tenant}", forTenant(func(r *http.Request, tenant string) (Usage, error) {
		return m.Usage(r.Context(), tenant)
	}))
	mux.Handle("POST /tenants/{tenant}/invoices", forTenant(func(r *http.Request, tenant string) (Invoice, error) {
		return m.Bill(r.Context(), tenant)
	}))
	mux.Handle("GET /invoices", asJSON(func(r *http.Request) ([]Invoice, error) {
		after, err := strconv.ParseUint(r.FormValue("after"), 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%w: after is an invoice's number, or 0", errBadRequest)
		}
		return m.InvoicesAfter(r.Context(), after)
	}))
	return mux
}

type answer interface {
	Event | Usage | Invoice | []Invoice
}

func forTenant[T answer](handle func(r *http.Request, tenant string) (T, error)) http.HandlerFunc {
	return asJSON(func(r *http.Request) (none T, _ error) {
		tenant := r.PathValue("tenant")
		if !tenantName.MatchString(tenant) {
			return none, fmt.Errorf("%w: a tenant's name matches %s", errBadRequest, tenantName)
		}
		return handle(r, tenant)
	})
}

func asJSON[T answer](handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := handle(r)
		switch {
		case errors.Is(err, errBadRequest):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(result) // it fails only if the client has gone
		}
	}
}
