package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// standardStream, in place of a file's name, is standard input or output.
const standardStream = "-"

// input is a file or standard input. Reading it ends on Ctrl-C even if no data comes.
type input struct {
	ctx   context.Context
	from  io.Reader
	name  string
	size  int64 // 0 if unknown
	close func()
	ended bool // A terminal reports its end only once for each Ctrl-D.
}

func openInput(cmd *cobra.Command, path string) (*input, error) {
	in := &input{ctx: cmd.Context(), from: cmd.InOrStdin(), name: "standard input", close: func() {}}
	if path != standardStream {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		in.from, in.name, in.close = f, path, func() { _ = f.Close() }
	}
	if f, ok := in.from.(*os.File); ok {
		in.size, _ = regularFileSize(f)
	}
	return in, nil
}

// Read may go on filling b after it has returned the context's error.
func (in *input) Read(b []byte) (int, error) {
	if in.ended {
		return 0, io.EOF
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = in.from.Read(b)
		done <- err
	}()
	select {
	case err := <-done:
		in.ended = err == io.EOF
		// Ctrl-C also ends the writer of a pipe, which must not pass for the end of the data.
		return n, cmp.Or(in.ctx.Err(), err)
	case <-in.ctx.Done():
		return 0, in.ctx.Err()
	}
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return path != standardStream && err == nil && info.IsDir()
}

// regularFileSize returns false for a pipe, a terminal or anything else but a file on disk.
func regularFileSize(f *os.File) (int64, bool) {
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		return info.Size(), true
	}
	return 0, false
}

// writeOutput has write fill standard output or the file at path. A regular
// file appears only once it is whole and synced.
func writeOutput(cmd *cobra.Command, path string, overwrite bool, write func(io.Writer) error) error {
	if path == standardStream {
		return write(cmd.OutOrStdout())
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !overwrite {
		return fmt.Errorf("%s exists; add --force to replace it", path)
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		// Renaming would replace the device, pipe or link itself.
		f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		return cmp.Or(write(f), f.Close())
	}
	return replaceFile(path, write)
}

func replaceFile(path string, write func(io.Writer) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return fmt.Errorf("create %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}

// withOutputProgress runs write, and counts what it writes on a progress bar if
// out is a file. What goes down a pipe may reach the screen, where the two would mix.
func withOutputProgress(cmd *cobra.Command, label string, out io.Writer, write func(io.Writer) error) error {
	f, _ := out.(*os.File) // Stat fails on nil.
	if _, isFile := regularFileSize(f); !isFile {
		return write(out)
	}
	bar := startProgress(cmd, label, 0, inBytes)
	defer bar.stop()
	return write(io.MultiWriter(out, bar))
}
