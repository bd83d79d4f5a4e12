package records

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "key,value\na,é\nb,\"two\nlines\"\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	want := []Record{{Key: []byte("a"), Value: []byte("é")}, {Key: []byte("b"), Value: []byte("two\nlines")}}
	for name, c := range map[string]struct {
		file string
		opts ReadOptions
	}{
		"clean":         {file: clean},
		"no last break": {file: strings.TrimSuffix(clean, "\n")},
		"windows":       {file: byteOrderMark + strings.ReplaceAll(clean, "\n", "\r\n")},
		"macintosh":     {file: strings.ReplaceAll(clean, "\n", "\r")},
		"unicode text":  {file: utf16},
		"code page":     {strings.ReplaceAll(clean, "é", "\xe9"), ReadOptions{Charset: charmap.Windows1252}},
		"semicolons":    {"sep=;\n" + strings.ReplaceAll(clean, ",", ";"), ReadOptions{Format: CSV}},
		"title":         {file: "Report \"May\",\n\n" + clean},
		"blank rows":    {file: "key,value,,\n\n,,,\na,é,,\n  \nb,\"two\nlines\"\n,\n"},
		"more columns":  {file: "n, Value ,KEY\n1,é,a\n2,\"two\nlines\",b\n"},
		"spaces":        {file: strings.ReplaceAll(clean, ",", ", ")},
		"other names":   {strings.Replace(clean, "key,value", "id,name", 1), ReadOptions{Keys: []string{"id"}, Value: "name"}},
		"no header":     {strings.TrimPrefix(clean, "key,value\n"), ReadOptions{NoHeader: true}},
		"json lines": {file: byteOrderMark + `{"value":"\u00e9","n":[{"key":1}],"key":"a"}` + "\r\n\r\n" +
			byteOrderMark + ` {"key_base64":"Yg==", "value":"two\nlines", "sluice_expires":null}`},
	} {
		if got, err := decode([]byte(c.file), c.opts); err != nil || !slices.EqualFunc(got, want, sameRecord) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestForeignValuesAreKeptAsWritten(t *testing.T) {
	for _, c := range []struct {
		file, want string
		opts       ReadOptions
	}{
		{file: "key,value\nk,'=1+1", want: "'=1+1"},
		{file: "key,value,encoding,expires\nk,base64:AA==,base64,soon", want: "base64:AA=="},
		{file: "key,value,sluice_expires,sluice_escaped\n'k,'%41,,key", want: "'%41"},
		{file: "key,value\nk, 007 ", want: " 007 "},
		{file: "key\tvalue\r\nk\t\"a\" b\r\n", want: `"a" b`, opts: ReadOptions{NoQuotes: true}},
		{file: `{"key":1,"value":12345678901234567890.10}`, want: "12345678901234567890.10"},
		{file: `{"key":1,"value":{"a": [1]}}`, want: `{"a": [1]}`},
	} {
		if got, err := decode([]byte(c.file), c.opts); err != nil || len(got) != 1 || string(got[0].Value) != c.want {
			t.Errorf("%q: got %q, %v; want the value %q", c.file, got, err, c.want)
		}
	}
}

func TestErrorsNameLineAndCause(t *testing.T) {
	const export, object = "key,value,sluice_expires,sluice_escaped\n", `{"key":"a","value":"b"}`
	for file, want := range map[string]string{
		"\nid,name\n1,a\n":                   `line 2: want a header with the columns "key" and "value", found "id,name"`,
		"key,value,Key\n":                    `line 1: two columns are named "key"`,
		"title\nkey,value\n\na,\"b\n\"\nc\n": "line 6: want 2 cells",
		"key,value,\na,b,c\n":                "line 2: want 2 cells, found 3",
		"key,value\na,b\nc,\"d\ne,f\n":       "line 3: extraneous or missing \"",
		"key\tvalue\na\t5\" nail\n":          "--no-quotes",
		"key,value\na,caf\xe9\n":             "line 2: the text is not UTF-8",
		"key,value\na,b\n\uFEFFkey,value\n":  "line 3: the header appears again",
		"k\x00e\x00y\x00":                    "not text",
		export + "a,b,5/6/2031,\n":           `line 2: sluice_expires is "5/6/2031"`,
		export + "a,'=1":                     "line 2: want 4 cells",
		export + "a,b,,yes\n":                `line 2: sluice_escaped is "yes"`,
		export + "a,edited,,value\n":         "line 2: sluice_escaped marks",
		export + "a,'5%,,value\n":            "two hex digits",
		export + "a,base64:!,,value\n":       "line 2: illegal base64",
		object + "\n[1]":                     "line 2: found \"[1]\": want one whole JSON object",
		object + object:                      "line 1: text follows",
		"{\n\"key\":1}":                      "line 1: the object does not end",
		`{"key":"a"}`:                        `no field "value"`,
		`{"key":"a","value":null}`:           `"value" is null`,
		`{"key":"a","key":"b","value":""}`:   "duplicate",
		`{"key":"a","key_base64":""}`:        "both",
		`{"key":"\ud800 or so","value":""}`:  "surrogate",
		"{\"key\":\"\xe9\",\"value\":\"\"}":  "not UTF-8",
		binaryMagic + "\x02\x00\x00\x00":     "version 2",
	} {
		if _, err := decode([]byte(file), ReadOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

// endlessLines counts the bytes of a file that never ends.
type endlessLines struct{ bytes int }

func (r *endlessLines) Read(b []byte) (int, error) {
	n := copy(b, strings.Repeat("x", 4000)+"\n")
	r.bytes += n
	return n, nil
}

func TestStrayQuoteDoesNotReadTheWholeFile(t *testing.T) {
	rest := new(endlessLines)
	_, err := Read(io.MultiReader(strings.NewReader("key,value\n\na,\""), rest), ReadOptions{}, nil)
	if !errors.Is(err, errOpenQuote) || !strings.HasPrefix(err.Error(), "line 3:") || rest.bytes > 2*maxMultilineBytes {
		t.Errorf("got %v after %d bytes", err, rest.bytes)
	}
}
