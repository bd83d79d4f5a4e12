package vfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrNotWritable refuses a change to a file that came from Open.
var ErrNotWritable = fmt.Errorf("file is open for reading only: %w", fs.ErrPermission)

// PathError names the file in err, unless it does so already, and makes a full
// volume match ErrNoSpace. It leaves nil and a context's own error as they are.
func PathError(op, path string, err error) error {
	switch err {
	case nil, context.Canceled, context.DeadlineExceeded:
		return err
	}
	_, named := errors.AsType[*fs.PathError](err)
	_, namedTwice := errors.AsType[*os.LinkError](err)
	if !named && !namedTwice {
		err = &fs.PathError{Op: op, Path: path, Err: err}
	}
	if isNoSpace(err) {
		return noSpaceError{err}
	}
	return err
}

// noSpaceError keeps the system's own words, which tell a quota from a full disk.
type noSpaceError struct{ error }

func (e noSpaceError) Unwrap() []error { return []error{e.error, ErrNoSpace} }
