package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/hashicorp/raft"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/metrics"
	"github.com/sluice/sluice/raftstore"
)

type service struct {
	config config
	node   *raft.Raft
}

func newHandler(c config, node *raft.Raft, storage *raftstore.Storage) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector("log", storage.LogDB), metrics.NewCollector("state", storage.State))

	s, mux := service{c, node}, http.NewServeMux()
	for _, method := range []string{http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete} {
		mux.HandleFunc(method+" /kv/{key...}", s.serveKey)
	}
	mux.HandleFunc("POST /barrier", s.serveBarrier)
	mux.HandleFunc("POST /leader/{node}", s.serveTransfer)
	mux.HandleFunc("GET /status", s.serveStatus)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	return http.NewCrossOriginProtection().Handler(mux)
}

func (s service) serveKey(w http.ResponseWriter, r *http.Request) {
	key := r.PathValue("key")
	if len(key) > maxKeyBytes {
		http.Error(w, "the key exceeds 1 KiB", http.StatusRequestURITooLong)
		return
	}
	value, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxValueBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "the value exceeds 1 MiB", http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	entry, err := json.Marshal(command{r.Method, []byte(key), value})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	future := s.node.Apply(entry, networkTimeout)
	if err := future.Error(); err != nil {
		s.refuse(w, r, err)
		return
	}
	switch response := future.Response().(type) {
	case error:
		s.refuse(w, r, response)
	case reply:
		// A stored value must never be rendered as a page.
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.WriteHeader(response.status)
		_, _ = w.Write(response.body) // fails only if the client has gone
	}
}

func (s service) serveBarrier(w http.ResponseWriter, r *http.Request) {
	s.acknowledge(w, r, s.node.Barrier(networkTimeout))
}

func (s service) serveTransfer(w http.ResponseWriter, r *http.Request) {
	node, err := strconv.Atoi(r.PathValue("node"))
	if err != nil || node < 1 || node > clusterSize {
		http.Error(w, "the node must be 1, 2 or 3", http.StatusBadRequest)
		return
	}
	if node == s.config.node {
		s.acknowledge(w, r, s.node.VerifyLeader())
		return
	}
	s.acknowledge(w, r, s.node.LeadershipTransferToServer(serverID(node), raft.ServerAddress(s.config.raft[node-1])))
}

func (s service) acknowledge(w http.ResponseWriter, r *http.Request, future raft.Future) {
	if err := future.Error(); err != nil {
		s.refuse(w, r, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s service) serveStatus(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(s.node.Stats()) // fails only if the client has gone
}

// refuse answers 307 or 503 only if the request never reached the log, and so is safe to repeat.
func (s service) refuse(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		http.Error(w, "the leader is changing; try again", http.StatusServiceUnavailable)
		return
	}
	if !errors.Is(err, raft.ErrNotLeader) {
		http.Error(w, "the request may or may not take effect: "+err.Error(), http.StatusGatewayTimeout)
		return
	}
	_, id := s.node.LeaderWithID()
	leader, err := strconv.Atoi(string(id))
	if err != nil {
		http.Error(w, "no leader yet; try again", http.StatusServiceUnavailable)
		return
	}
	http.Redirect(w, r, "http://"+s.config.http[leader-1]+r.URL.RequestURI(), http.StatusTemporaryRedirect)
}
