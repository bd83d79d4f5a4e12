package records

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

var awkward = []string{
	"", " ", "\t", "\n", "\r", "\r\n", "a\r\nb", "key", "value", "plain", " padded ", "naïve ☃", `"`, `"a","b"`,
	"\x00", "\xff\xfe", "\x1b[2J", "\u009b", "\uFEFFkey", "\uFFFD", "\xfb\xef", "'", "'=1", "base64:AA==", "%41", "=%41", `\.`,
	"=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "a;=1+1", "a,=1+1", "a\t=1+1", "a\n=1+1\n", `a;"=1"`, "{}",
}

func awkwardRecords() []Record {
	var recs []Record
	for i, key := range awkward {
		for j, value := range awkward {
			rec := Record{Key: []byte(key), Value: []byte(value)}
			if (i+j)%3 == 1 {
				rec.Deadline = time.Unix(2e9+int64(i), int64(j))
			}
			recs = append(recs, rec)
		}
	}
	return recs
}

func encode(t testing.TB, format Format, recs []Record) []byte {
	t.Helper()
	var file bytes.Buffer
	writeAll(t, &file, format, recs)
	return file.Bytes()
}

func writeAll(t testing.TB, out io.Writer, format Format, recs []Record) {
	t.Helper()
	w := NewWriter(out, format)
	for _, rec := range recs {
		if err := w.Write(rec); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
}

func decode(file []byte, opts ReadOptions) (recs []Record, err error) {
	_, err = Read(bytes.NewReader(file), opts, func(rec Record) error {
		recs = append(recs, Record{bytes.Clone(rec.Key), bytes.Clone(rec.Value), rec.Deadline})
		return nil
	})
	return recs, err
}

func sameRecord(a, b Record) bool {
	return bytes.Equal(a.Key, b.Key) && bytes.Equal(a.Value, b.Value) && a.Deadline.Equal(b.Deadline)
}

func wantRoundTrip(t *testing.T, format Format, want []Record) {
	t.Helper()
	got, err := decode(encode(t, format, want), ReadOptions{})
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s: read %d of %d records: %v", format, len(got), len(want), err)
	}
	for i := range want {
		if !sameRecord(got[i], want[i]) {
			t.Fatalf("%s: got %.80q, want %.80q", format, got[i], want[i])
		}
	}
}

func TestRoundTrip(t *testing.T) {
	long := []Record{{Key: []byte("long"), Value: bytes.Repeat([]byte("line\n"), bufferBytes)}}
	for _, format := range Formats {
		wantRoundTrip(t, format, nil)
		wantRoundTrip(t, format, awkwardRecords())
		wantRoundTrip(t, format, long)
	}
}

// wantNoFormula splits file as spreadsheets in different locales would.
func wantNoFormula(t *testing.T, file []byte) {
	t.Helper()
	for _, delimiter := range ",;\t" {
		r := csv.NewReader(bytes.NewReader(file))
		r.Comma, r.FieldsPerRecord, r.LazyQuotes = delimiter, -1, true
		rows, err := r.ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range slices.Concat(rows...) {
			if cell = strings.TrimLeft(cell, " "); strings.IndexAny(cell, "=+-@＝") == 0 {
				t.Fatalf("split at %q, the cell %q is a formula", delimiter, cell)
			}
		}
	}
}

func TestTablesHoldNoFormula(t *testing.T) {
	for _, rec := range awkwardRecords() {
		wantNoFormula(t, encode(t, CSV, []Record{rec}))
		wantNoFormula(t, encode(t, TSV, []Record{rec}))
	}
}

func TestTextFormatsAreSafeOnATerminal(t *testing.T) {
	for _, format := range []Format{CSV, TSV, JSONLines} {
		file := encode(t, format, awkwardRecords())
		if i := bytes.IndexAny(file, "\x00\x1b\r\u009b"); i >= 0 {
			t.Errorf("%s has a control character at %d", format, i)
		}
	}
}

func TestWrittenForms(t *testing.T) {
	recs := []Record{
		{[]byte("a"), []byte("=1"), time.Unix(2e9, 5e8)},
		{Key: []byte("\xff"), Value: []byte("\r")},
	}
	for format, want := range map[Format]string{
		CSV: "key,value,sluice_expires,sluice_escaped\na,'=1,2033-05-18T03:33:20.5Z,value\nbase64:/w==,'%0D,,both\n",
		JSONLines: `{"key":"a","value":"=1","sluice_expires":"2033-05-18T03:33:20.5Z"}` + "\n" +
			`{"key_base64":"/w==","value":"\r"}` + "\n",
		Binary: "\x89SLUICE\n\x01\x00\x00\x00" + "\x17\x00\x00\x00" +
			"\x01a\x02=1\x01\x00\x94\x35\x77\x00\x00\x00\x00\x00\x65\xcd\x1d" + "\x01\xff\x01\r\x00" +
			"\xf7\x05\x07\xc9\x92\xfd\xcd\x3f" + "\x00\x00\x00\x00" + "\x67\xfe\x88\x2d\x96\x8d\x6d\xd6",
	} {
		if got := string(encode(t, format, recs)); got != want {
			t.Errorf("%s: got %+q, want %+q", format, got, want)
		}
	}
}

func TestReadErrorIsNotTheEnd(t *testing.T) {
	broken := errors.New("broken")
	recs := slices.Repeat([]Record{{Key: []byte("k"), Value: bytes.Repeat([]byte("v"), 1000)}}, 1000)
	for _, format := range Formats {
		file := encode(t, format, recs)
		for _, n := range []int{0, 100, len(file) - 100, len(file)} {
			in := io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(broken))
			if _, err := Read(in, ReadOptions{}, func(Record) error { return nil }); !errors.Is(err, broken) {
				t.Errorf("%s, failing after %d bytes: got %v", format, n, err)
			}
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for i, text := range awkward {
		f.Add([]byte(text), []byte(awkward[len(awkward)-1-i]), int64(i))
	}
	f.Fuzz(func(t *testing.T, key, value []byte, deadline int64) {
		recs := []Record{{key, value, time.Unix(0, deadline)}, {Key: value, Value: key}}
		for _, format := range Formats {
			wantRoundTrip(t, format, recs)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, format := range Formats {
		f.Add(encode(f, format, awkwardRecords()[:50]), false, false)
	}
	f.Fuzz(func(t *testing.T, file []byte, noHeader, noQuotes bool) {
		if recs, err := decode(file, ReadOptions{NoHeader: noHeader, NoQuotes: noQuotes}); err == nil {
			wantRoundTrip(t, Binary, recs)
		}
	})
}
