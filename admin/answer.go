package admin

import (
	"cmp"
	"encoding/gob"
	"encoding/json"
	"net/http"
	"time"
)

// answer sends the frames of one call to the client.
type answer struct {
	connection *http.ResponseController
	encoder    *gob.Encoder
	patience   time.Duration // for the client to take one frame

	next  frame
	store []byte // holds the keys and values of next.Records
}

// recordBytes is about what a record takes beside its key and value.
const recordBytes = 72

func newAnswer(w http.ResponseWriter, patience time.Duration) *answer {
	w.Header().Set("Content-Type", "application/octet-stream")
	return &answer{connection: http.NewResponseController(w), encoder: gob.NewEncoder(w), patience: patience}
}

// setResult takes what a call returned. The result is sent even with an error, as a report of damage must be.
func (a *answer) setResult[T any](result T, err error) error {
	encoded, encodeErr := json.Marshal(result)
	a.next.Result = encoded
	return cmp.Or(err, encodeErr)
}

func (a *answer) addRecord(rec Record) error {
	rec.Key, rec.Value = a.keep(rec.Key), a.keep(rec.Value)
	a.next.Records = append(a.next.Records, rec)
	if len(a.store)+recordBytes*len(a.next.Records) < frameBytes {
		return nil
	}
	return a.send()
}

func (a *answer) keep(b []byte) []byte {
	start := len(a.store)
	a.store = append(a.store, b...)
	return a.store[start:]
}

// Write sends p as the data of one frame.
func (a *answer) Write(p []byte) (int, error) {
	a.next.Data = p
	if err := a.send(); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (a *answer) finish(err error) {
	a.next.Last = true
	a.next.Failure = failureOf(err)
	_ = a.send() // the client will miss the last frame, and there is nobody else to tell
}

func (a *answer) send() error {
	if err := a.connection.SetWriteDeadline(time.Now().Add(a.patience)); err != nil {
		return err
	}
	err := a.encoder.Encode(&a.next)
	a.next = frame{Records: a.next.Records[:0]}
	a.store = a.store[:0]
	if err != nil {
		return err
	}
	return a.connection.Flush()
}
