package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
)

// ReadOptions describes a file, and how to make records of it. The zero value reads whatever NewWriter wrote.
type ReadOptions struct {
	Format  Format
	Charset encoding.Encoding // of text with no byte order mark; nil is UTF-8

	// Columns and fields go by name. In a table with no header and no Columns they go by number, from 1.
	Keys         []string // joined to make the key; none is KeyField, or the first column
	KeySeparator string   // between them
	Value        string   // "" is ValueField, or the second column
	Row          RowForm  // if set, the value is the whole row or object instead

	// For CSV and TSV only.
	NoHeader  bool
	Columns   []string // the header that the file lacks
	Delimiter byte     // 0 has the file show it
	NoQuotes  bool     // a quotation mark is an ordinary character
}

// RowForm is how a whole row is stored as a value.
type RowForm string

// The forms.
const (
	RowAsJSON RowForm = "json" // an object of strings, or an array if the columns have no names
	RowAsCSV  RowForm = "csv"  // one row with commas, whatever the file's delimiter
)

// MarshalText returns the form's name.
func (f RowForm) MarshalText() ([]byte, error) { return []byte(f), nil }

// UnmarshalText accepts a form's name.
func (f *RowForm) UnmarshalText(text []byte) error {
	named := RowForm(strings.ToLower(string(text)))
	if named != RowAsJSON && named != RowAsCSV {
		return errors.New("want json or csv")
	}
	*f = named
	return nil
}

// Validate reports options that contradict each other.
func (o ReadOptions) Validate() error {
	switch {
	case o.Row != "" && o.Value != "":
		return errors.New("--row makes the whole row the value, so it cannot go with --value")
	case slices.Contains(o.Keys, ""):
		return errors.New("--key needs the name of a column")
	}
	return nil
}

// reshapes reports whether records are built from rows, rather than read from two of their cells.
func (o ReadOptions) reshapes() bool { return o.Row != "" || len(o.Keys) > 1 || len(o.Columns) > 0 }

func (o ReadOptions) keyNames() []string {
	if len(o.Keys) == 0 {
		return []string{KeyField}
	}
	return o.Keys
}

func (o ReadOptions) valueName() string { return cmp.Or(o.Value, ValueField) }

// wantedColumns returns the names that a header must have.
func (o ReadOptions) wantedColumns() []string {
	if o.Row != "" {
		return o.keyNames()
	}
	return slices.Concat(o.keyNames(), []string{o.valueName()})
}

// keyHint corrects a list given as one --key.
func (o ReadOptions) keyHint() string {
	if strings.Contains(strings.Join(o.Keys, ""), ",") {
		return "; for a key of several columns, repeat --key"
	}
	return ""
}

// keyJoiner makes a key of one or more cells or fields.
type keyJoiner struct {
	names     []string
	separator []byte
	required  bool // no part may be blank, as in a row of totals or notes
	key       []byte
}

func newKeyJoiner(o ReadOptions) keyJoiner {
	return keyJoiner{names: o.keyNames(), separator: []byte(o.KeySeparator), required: o.reshapes()}
}

// join returns a key that is valid until the next call. It refuses parts that other parts could be mistaken for.
func (j *keyJoiner) join(parts [][]byte) ([]byte, error) {
	if j.required && slices.ContainsFunc(parts, isBlank) {
		return nil, errors.New("the key is blank, or a part of it; remove the line if it is a title or a total, or choose other columns with --key")
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	last := len(parts) - 1
	j.key = j.key[:0]
	for i, part := range parts[:last] {
		start := len(j.key)
		j.key = append(append(j.key, part...), j.separator...)
		if len(j.separator) > 0 && bytes.Index(j.key[start:], j.separator) < len(part) {
			return nil, fmt.Errorf("%.40q in --key %s holds the separator %q, so two rows could get one key; choose another with --key-separator",
				part, j.names[i], j.separator)
		}
	}
	j.key = append(j.key, parts[last]...)
	return j.key, nil
}
