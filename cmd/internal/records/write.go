package records

import (
	"bufio"
	"io"
)

// Writer writes records in one format.
type Writer interface {
	// Write does not keep the record's slices.
	Write(Record) error
	// Finish completes the file and flushes it, without closing what is under it.
	Finish() error
}

// NewWriter returns a buffered writer of the format, in which Auto is CSV.
func NewWriter(w io.Writer, format Format) Writer {
	buffered := bufio.NewWriterSize(w, bufferBytes)
	switch format {
	case Binary:
		return newBinaryWriter(buffered)
	case JSONLines:
		return &jsonWriter{out: buffered}
	default:
		return newTableWriter(buffered, format.delimiter())
	}
}
