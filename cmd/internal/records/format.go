package records

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// Format is a way to lay records out in a file.
type Format string

// The formats. Given Auto, Read tells the format from the file's first bytes.
const (
	Auto      Format = ""
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSONLines Format = "jsonl"
	Binary    Format = "binary"
)

// Formats lists every format but Auto.
var Formats = []Format{CSV, TSV, JSONLines, Binary}

// FormatOf returns the format that a file's name implies, or Auto.
func FormatOf(path string) Format {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".csv":
		return CSV
	case ".tsv", ".tab":
		return TSV
	case ".jsonl", ".ndjson", ".json":
		return JSONLines
	case ".sluice", ".bin":
		return Binary
	}
	return Auto
}

// MarshalText returns the format's name.
func (f Format) MarshalText() ([]byte, error) { return []byte(f), nil }

// UnmarshalText accepts the name of one of Formats.
func (f *Format) UnmarshalText(text []byte) error {
	named := Format(strings.ToLower(string(text)))
	if !slices.Contains(Formats, named) {
		return errors.New("want csv, tsv, jsonl or binary")
	}
	*f = named
	return nil
}

func (f Format) delimiter() byte {
	if f == TSV {
		return '\t'
	}
	return ','
}
