package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	// encoding/json would replace malformed text and accept a repeated field
	// without a word, and it reads more slowly than a store ingests.
	"encoding/json/jsontext"
)

// base64Suffix ends the name of a field that holds bytes rather than text.
const base64Suffix = "_base64"

func readJSONLines(in *bufio.Reader, opts ReadOptions, put func(Record) error) error {
	parser := objectParser{key: jsonField{name: opts.Key}, value: jsonField{name: opts.Value}}
	lines := lineReader{in: in}
	for {
		line, err := lines.next()
		if err == io.EOF {
			return nil
		}
		// Files that were joined keep their byte order marks.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark))); len(line) > 0 {
			var rec Record
			if rec, err = parser.parse(line); err == nil {
				err = put(rec)
			}
		}
		if err != nil {
			return atLine(lines.line, err)
		}
	}
}

// objectParser makes a record of one line, and reuses its buffers for the next.
type objectParser struct {
	line       bytes.Buffer // which the decoder reads in place
	decoder    jsontext.Decoder
	key, value jsonField
	deadline   time.Time
	name, text []byte
}

var errNotOneObject = errors.New(`want one whole JSON object on each line; "jq -c" writes that form, and "jq -c '.[]'" unpacks an array`)

func (p *objectParser) parse(line []byte) (Record, error) {
	switch {
	case !utf8.Valid(line):
		return Record{}, errNotUTF8
	case line[0] != '{':
		return Record{}, fmt.Errorf("found %.20q: %w", line, errNotOneObject)
	}
	p.key.found, p.value.found, p.deadline = false, false, time.Time{}
	p.line = *bytes.NewBuffer(line)
	p.decoder.Reset(&p.line)
	switch err := p.readObject(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Record{}, fmt.Errorf("the object does not end: %w", errNotOneObject)
	case err != nil:
		return Record{}, explainSyntax(err)
	case p.decoder.InputOffset() != int64(len(line)):
		return Record{}, fmt.Errorf("text follows the object: %w", errNotOneObject)
	case !p.key.found:
		return Record{}, fmt.Errorf("no field %q; name the key's field with --key", p.key.name)
	case !p.value.found:
		return Record{}, fmt.Errorf("no field %q; name the value's field with --value", p.value.name)
	}
	return Record{p.key.data, p.value.data, p.deadline}, nil
}

func explainSyntax(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("bad JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}

func (p *objectParser) readObject() error {
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	for p.decoder.PeekKind() != '}' {
		if err := p.readMember(); err != nil {
			return err
		}
	}
	_, err := p.decoder.ReadToken()
	return err
}

func (p *objectParser) readMember() error {
	name, err := p.decoder.ReadValue()
	if err != nil {
		return err
	}
	p.name = appendUnquoted(p.name[:0], name)
	value, err := p.decoder.ReadValue()
	if err != nil {
		return err
	}
	if string(p.name) == expiresField && value.Kind() != 'n' {
		p.text = appendUnquoted(p.text[:0], value)
		if p.deadline, err = parseDeadline(p.text); err != nil {
			return err
		}
	}
	if err := p.key.take(p.name, value); err != nil {
		return err
	}
	return p.value.take(p.name, value)
}

// jsonField collects the key or the value of a record.
type jsonField struct {
	name  string
	data  []byte
	text  []byte // data, while it is in base64
	found bool
}

// take keeps an object's member if it is this field, in either of its forms.
func (f *jsonField) take(name []byte, value jsontext.Value) (err error) {
	suffix, ok := bytes.CutPrefix(name, []byte(f.name))
	switch {
	case !ok || len(suffix) > 0 && string(suffix) != base64Suffix:
		return nil
	case f.found:
		return fmt.Errorf("both %q and %q are present", f.name, f.name+base64Suffix)
	case value.Kind() == 'n':
		return fmt.Errorf(`%q is null; write "" to store nothing`, name)
	}
	if f.found = true; len(suffix) == 0 {
		f.data = appendUnquoted(f.data[:0], value)
		return nil
	}
	f.text = appendUnquoted(f.text[:0], value)
	if f.data, err = decodeBase64(f.data, f.text); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	return nil
}

// appendUnquoted appends a valid string's contents, or any other JSON as it is written.
func appendUnquoted(dst []byte, value jsontext.Value) []byte {
	switch {
	case value.Kind() != '"':
		return append(dst, value...)
	case bytes.IndexByte(value, '\\') < 0:
		return append(dst, value[1:len(value)-1]...)
	}
	dst, _ = jsontext.AppendUnquote(dst, value)
	return dst
}
