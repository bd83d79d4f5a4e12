package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/hashicorp/raft"

	"github.com/sluice/sluice/db"
)

const (
	// maxKeyBytes and maxValueBytes keep an entry small enough not to delay the ones behind it.
	maxKeyBytes   = 1 << 10
	maxValueBytes = 1 << 20

	// keyPrefix keeps clients' keys apart from raftstore.AppliedKey.
	keyPrefix = "kv/"
)

// command is one request, as the log holds it. Reads pass through the log too,
// which is the simplest way to make them linearizable.
type command struct {
	Method     string
	Key, Value []byte
}

// reply is the outcome of a command.
type reply struct {
	status int
	body   []byte
}

// applyCommand is the state machine.
func applyCommand(ctx context.Context, tx *db.Txn, entry *raft.Log) (any, error) {
	var c command
	if err := json.Unmarshal(entry.Data, &c); err != nil {
		return nil, err
	}
	key, done := append([]byte(keyPrefix), c.Key...), reply{status: http.StatusNoContent}
	switch c.Method {
	case http.MethodPut:
		return done, tx.Put(key, c.Value)
	case http.MethodDelete:
		return done, tx.Delete(key)
	case http.MethodPost:
		value, err := tx.Get(ctx, key)
		if err != nil && !errors.Is(err, db.ErrNotFound) {
			return nil, err
		}
		if len(value)+len(c.Value) > maxValueBytes {
			return reply{http.StatusRequestEntityTooLarge, []byte("the value would exceed 1 MiB\n")}, nil
		}
		return done, tx.Put(key, append(value, c.Value...))
	default:
		value, err := tx.Get(ctx, key)
		if errors.Is(err, db.ErrNotFound) {
			return reply{http.StatusNotFound, []byte("no such key\n")}, nil
		}
		return reply{http.StatusOK, value}, err
	}
}
