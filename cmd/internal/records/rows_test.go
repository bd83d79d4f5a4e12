package records

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"testing"
)

// FuzzRows holds the shortcut for lines with no quotes to what encoding/csv does.
func FuzzRows(f *testing.F) {
	f.Add("a, b\r\n\"c\r\n\"\"d\", e\n\nf,,\r\r\n\"g\"\nh\r", true)
	f.Add(" a,\"b\"\n c,d\n\"e", false)
	f.Fuzz(func(t *testing.T, file string, padded bool) {
		model := csv.NewReader(strings.NewReader(file))
		model.FieldsPerRecord, model.TrimLeadingSpace = -1, padded
		rows := layout{delimiter: ',', padded: padded}.newRowReader(bufio.NewReaderSize(strings.NewReader(file), 16))
		for {
			got, _, err := rows.next()
			for err == nil && allBlank(got) {
				got, _, err = rows.next()
			}
			want, wantErr := model.Read()
			for wantErr == nil && strings.TrimSpace(strings.Join(want, " ")) == "" {
				want, wantErr = model.Read()
			}
			if (err == nil) != (wantErr == nil) || (err == io.EOF) != (wantErr == io.EOF) {
				t.Fatalf("got %v, want %v", err, wantErr)
			}
			if err != nil {
				return
			}
			if !slices.EqualFunc(got, want, func(a []byte, b string) bool { return string(a) == b }) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
	})
}
