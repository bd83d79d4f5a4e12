package main

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// byteEncoding is how a key or a value is spelled in arguments and output.
type byteEncoding string

const (
	asText   byteEncoding = "text"
	asHex    byteEncoding = "hex"
	asBase64 byteEncoding = "base64"
)

var encodingNames = []string{string(asText), string(asHex), string(asBase64)}

func (e byteEncoding) MarshalText() ([]byte, error) { return []byte(e), nil }

func (e *byteEncoding) UnmarshalText(text []byte) error {
	switch named := byteEncoding(text); named {
	case asText, asHex, asBase64:
		*e = named
		return nil
	}
	return errors.New("want text, hex or base64")
}

// decode returns the bytes that text spells, which may be text itself.
func (e byteEncoding) decode(text []byte) (data []byte, err error) {
	switch e {
	case asHex:
		data, err = hex.AppendDecode(nil, bytes.TrimSpace(text))
	case asBase64:
		data, err = base64.StdEncoding.AppendDecode(nil, text)
	default:
		return text, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%.40q is not %s", text, e)
	}
	return data, nil
}

// decodeArg is decode for a word of the command line.
func (e byteEncoding) decodeArg(arg string) ([]byte, error) {
	data, err := e.decode([]byte(arg))
	if err != nil {
		return nil, usageError{err}
	}
	return data, nil
}

// appendLine appends data in a form that stays on one line and is safe on a
// terminal. Text that is not plain becomes a quoted Go string.
func (e byteEncoding) appendLine(dst, data []byte) []byte {
	switch {
	case e == asHex:
		return hex.AppendEncode(dst, data)
	case e == asBase64:
		return base64.StdEncoding.AppendEncode(dst, data)
	case len(data) > 0 && data[0] != '"' && isPrintable(data, ""):
		return append(dst, data...)
	}
	return strconv.AppendQuote(dst, string(data))
}

// isPrintable reports whether data is made of visible characters, spaces and those in also.
func isPrintable(data []byte, also string) bool {
	return utf8.Valid(data) && !bytes.ContainsFunc(data, func(r rune) bool {
		return !strconv.IsPrint(r) && !strings.ContainsRune(also, r)
	})
}

// encodingFlags holds the encodings of keys and of values.
type encodingFlags struct{ key, value byteEncoding }

func addEncodingFlags(cmd *cobra.Command) *encodingFlags {
	f := &encodingFlags{asText, asText}
	addTextFlag(cmd, &f.key, "key-encoding", "name", "how keys are spelled: text, hex or base64", encodingNames...)
	addTextFlag(cmd, &f.value, "value-encoding", "name", "how values are spelled: text, hex or base64", encodingNames...)
	for _, e := range []byteEncoding{asHex, asBase64} {
		cmd.Flags().BoolFunc(string(e), "keys and values are in "+string(e), func(arg string) error {
			on, err := strconv.ParseBool(arg)
			if on {
				f.key, f.value = e, e
			}
			return err
		})
	}
	cmd.MarkFlagsMutuallyExclusive(string(asHex), string(asBase64))
	return f
}
