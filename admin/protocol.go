package admin

import (
	"context"
	"errors"
	"io/fs"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// request holds the arguments of every call. Each uses a few.
type request struct {
	Key         []byte
	Delta       int64
	Range       db.Range
	Compression string // empty for any
	Budget      ratelimit.Budget
	Target      target
	Image       uint64
	Piece       string
}

// frame is one message of an answer.
type frame struct {
	Data    []byte
	Records []Record
	// Result is JSON, which unlike gob tells an empty list from none, as the command's output does.
	Result  []byte
	Last    bool
	Failure *failure
}

// frameBytes is about how much a frame carries: enough to make its own cost negligible.
const frameBytes = 256 << 10

// greeting is the result of the first call, which shows whose socket this is.
type greeting struct {
	Dir fileID
}

// openedImage is the first frame's Result in the answer to "image". The catalog is its Data.
type openedImage struct {
	ID  uint64
	Dir string
}

// failure is an error on its way to the client.
type failure struct {
	Message string
	Kinds   []string // the names in errorKinds that it matches
}

var errorKinds = map[string]error{
	"not found": db.ErrNotFound, "no store": db.ErrNoStore, "closed": db.ErrClosed, "locked": db.ErrLocked,
	"read-only": db.ErrReadOnly, "too large": db.ErrTooLarge, "corrupt": db.ErrCorrupt,
	"newer format": db.ErrNewerFormat, "no space": db.ErrNoSpace,
	"exists": fs.ErrExist, "does not exist": fs.ErrNotExist, "permission": fs.ErrPermission,
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Message: err.Error()}
	if errors.Is(err, context.Canceled) { // a client that cancelled is no longer listening
		f.Message = "the program that has the store open is shutting down"
	}
	for name, kind := range errorKinds {
		if errors.Is(err, kind) {
			f.Kinds = append(f.Kinds, name)
		}
	}
	return f
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Is(target error) bool {
	for _, name := range f.Kinds {
		if errorKinds[name] == target {
			return true
		}
	}
	return false
}

// err returns what the server's call returned, as nearly as it can.
func (f *failure) err() error {
	switch {
	case f == nil:
		return nil
	case f.Is(db.ErrNotFound):
		return db.ErrNotFound // it is never wrapped
	}
	return f
}
