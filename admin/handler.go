package admin

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// maxRequestBytes is far more than two keys and two paths.
const maxRequestBytes = 4 << 20

type handler struct {
	db       *db.DB
	store    Store
	dirID    fileID
	patience patience

	mu     sync.Mutex
	images map[uint64]*heldImage
}

// calls holds the work for each path under /v1/.
var calls = map[string]func(*handler, context.Context, request, *answer) error{
	"greet":      (*handler).greet,
	"status":     (*handler).status,
	"lookup":     (*handler).lookup,
	"walk":       (*handler).walk,
	"estimate":   (*handler).estimate,
	"add":        (*handler).add,
	"compact":    (*handler).compact,
	"budget":     (*handler).setBudget,
	"check":      (*handler).check,
	"checkpoint": (*handler).checkpoint,
	"backup":     (*handler).backup,
	"stream":     (*handler).stream,
	"image":      (*handler).holdImage,
	"piece":      (*handler).piece,
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Deadlines fail only on a connection that has closed, and then so does what they would bound.
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(h.patience.scan))

	call := calls[strings.TrimPrefix(r.URL.Path, "/v1/")]
	if call == nil || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	var req request
	body := http.MaxBytesReader(w, r.Body, maxRequestBytes)
	if err := gob.NewDecoder(body).Decode(&req); err != nil {
		http.Error(w, "malformed request: "+err.Error(), http.StatusBadRequest)
		return
	}
	// Only past the end of the body does net/http watch for the client to go away.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return
	}
	_ = connection.SetReadDeadline(time.Time{})

	a := newAnswer(w, h.patience.scan)
	a.finish(call(h, r.Context(), req, a))
}

func (h *handler) greet(_ context.Context, _ request, a *answer) error {
	if err := h.db.Err(); errors.Is(err, db.ErrClosed) {
		return err
	}
	return a.setResult(greeting{h.dirID}, nil)
}

func (h *handler) status(ctx context.Context, _ request, a *answer) error {
	return a.setResult(h.store.Status(ctx))
}

func (h *handler) lookup(ctx context.Context, req request, a *answer) error {
	rec, err := h.store.Lookup(ctx, req.Key)
	if err != nil {
		return err
	}
	return a.addRecord(rec)
}

func (h *handler) walk(ctx context.Context, req request, a *answer) error {
	return h.store.Walk(ctx, req.Range, a.addRecord)
}

func (h *handler) estimate(ctx context.Context, req request, a *answer) error {
	return a.setResult(h.store.Estimate(ctx, req.Range))
}

// add is foreground I/O, because the program's own commits may share its write to the log.
func (h *handler) add(ctx context.Context, req request, _ *answer) error {
	return h.store.Add(ratelimit.WithClass(ctx, ratelimit.Foreground), req.Key, req.Delta)
}

func (h *handler) compact(ctx context.Context, req request, _ *answer) error {
	var compression *db.Compression
	if req.Compression != "" {
		compression = new(db.Compression)
		if err := compression.UnmarshalText([]byte(req.Compression)); err != nil {
			return err
		}
	}
	return h.store.Compact(ctx, req.Range.Start, req.Range.End, compression)
}

func (h *handler) setBudget(ctx context.Context, req request, _ *answer) error {
	return h.store.SetBudget(ctx, req.Budget)
}

func (h *handler) check(ctx context.Context, _ request, a *answer) error {
	return a.setResult(h.store.Check(ctx))
}

func (h *handler) checkpoint(ctx context.Context, req request, _ *answer) error {
	if err := req.Target.check(); err != nil {
		return err
	}
	return h.store.Checkpoint(ctx, req.Target.Dir)
}

func (h *handler) backup(ctx context.Context, req request, a *answer) error {
	if err := req.Target.check(); err != nil {
		return err
	}
	return a.setResult(h.store.Backup(ctx, req.Target.Dir))
}

func (h *handler) stream(ctx context.Context, _ request, a *answer) error {
	a.patience = h.patience.backup
	return a.setResult(h.store.BackupTo(ctx, a))
}
