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
	if opts.Row == RowAsCSV || len(opts.Columns) > 0 {
		return errors.New("the file is JSON Lines, and --row csv and --columns are for tables; --row json stores each object")
	}
	parser := objectParser{opts: opts, joiner: newKeyJoiner(opts)}
	for _, name := range opts.wantedColumns() {
		parser.fields = append(parser.fields, jsonField{name: name})
	}
	lines := lineReader{in: in}
	for {
		line, err := lines.next()
		if err == io.EOF {
			return nil
		}
		// Files that were joined keep their byte order marks.
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte(byteOrderMark)))
		if len(line) > 0 {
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
	opts       ReadOptions
	fields     []jsonField // those of the key, then the value if it is a field
	joiner     keyJoiner
	keyParts   [][]byte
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
	for i := range p.fields {
		p.fields[i].found = false
	}
	p.deadline = time.Time{}
	p.line = *bytes.NewBuffer(line)
	p.decoder.Reset(&p.line)
	switch err := p.readObject(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return Record{}, fmt.Errorf("the object does not end: %w", errNotOneObject)
	case err != nil:
		return Record{}, explainSyntax(err)
	case p.decoder.InputOffset() != int64(len(line)):
		return Record{}, fmt.Errorf("text follows the object: %w", errNotOneObject)
	}
	return p.record(line)
}

// record puts together the fields that were read from line.
func (p *objectParser) record(line []byte) (Record, error) {
	keyFields := p.fields[:len(p.joiner.names)]
	p.keyParts = p.keyParts[:0]
	for _, field := range keyFields {
		if !field.found {
			return Record{}, fmt.Errorf("no field %q; name the key's field with --key%s", field.name, p.opts.keyHint())
		}
		p.keyParts = append(p.keyParts, field.data)
	}
	key, err := p.joiner.join(p.keyParts)
	if err != nil {
		return Record{}, err
	}
	if p.opts.Row != "" {
		return Record{key, line, p.deadline}, nil
	}
	value := p.fields[len(keyFields)]
	if !value.found {
		return Record{}, fmt.Errorf("no field %q; name the value's field with --value, or keep whole objects with --row json", value.name)
	}
	return Record{key, value.data, p.deadline}, nil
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
	for i := range p.fields {
		if err := p.fields[i].take(p.name, value); err != nil {
			return err
		}
	}
	return nil
}

// jsonField collects the value of a record, or a part of its key.
type jsonField struct {
	name  string
	data  []byte
	text  []byte // data, while it is in base64
	found bool
}

// take keeps an object's member if it is this field, in either of its forms.
func (f *jsonField) take(name []byte, value jsontext.Value) (err error) {
	suffix, ok := bytes.CutPrefix(name, []byte(f.name))
	isPlain, isBase64 := ok && len(suffix) == 0, ok && string(suffix) == base64Suffix
	switch {
	case !isPlain && !isBase64:
		return nil
	case f.found:
		return fmt.Errorf("both %q and %q are present", f.name, f.name+base64Suffix)
	case value.Kind() == 'n':
		return fmt.Errorf(`%q is null; write "" to store nothing`, name)
	}
	f.found = true
	if isPlain {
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
