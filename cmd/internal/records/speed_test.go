package records

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"
)

// textRecords returns n records whose values are size random bytes from first to '~'.
func textRecords(n, size int, first byte) []Record {
	random := rand.New(rand.NewPCG(1, 2))
	recs := make([]Record, n)
	for i := range recs {
		recs[i] = Record{Key: fmt.Append(nil, "user", random.Uint64()), Value: make([]byte, size)}
		for j := range size {
			recs[i].Value[j] = first + byte(random.IntN(int('~'-first)+1))
		}
	}
	return recs
}

// benchmarkFiles runs pass on files of each format, with values that need no
// escapes, that need quotes, and that need base64.
func benchmarkFiles(b *testing.B, pass func(b *testing.B, format Format, recs []Record, file []byte)) {
	for _, values := range []struct {
		name  string
		first byte
	}{{"letters", 'a'}, {"punctuated", ' '}, {"bytes", 0}} {
		recs := textRecords(20_000, 1024, values.first)
		for _, format := range []Format{CSV, JSONLines, Binary} {
			b.Run(fmt.Sprint(format, "/", values.name), func(b *testing.B) {
				file := encode(b, format, recs)
				b.SetBytes(int64(len(file)))
				b.ReportAllocs()
				for b.Loop() {
					pass(b, format, recs, file)
				}
			})
		}
	}
}

func readAll(t testing.TB, file []byte) {
	if _, err := Read(bytes.NewReader(file), ReadOptions{}, func(Record) error { return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestNothingIsAllocatedForEachRecord(t *testing.T) {
	const n = 2000
	for _, first := range []byte{'a', 0} { // as text, and as base64
		recs := textRecords(n, 100, first)
		for i := range recs {
			recs[i].Value[0], recs[i].Deadline = first, time.Unix(2e9, int64(i))
		}
		for _, format := range Formats {
			file := encode(t, format, recs)
			reading := testing.AllocsPerRun(1, func() { readAll(t, file) })
			writing := testing.AllocsPerRun(1, func() { writeAll(t, io.Discard, format, recs) })
			if max(reading, writing) > n/10 {
				t.Errorf("%s: %v allocations to read %d records, and %v to write them", format, reading, n, writing)
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	benchmarkFiles(b, func(b *testing.B, _ Format, _ []Record, file []byte) { readAll(b, file) })
}

func BenchmarkWrite(b *testing.B) {
	benchmarkFiles(b, func(b *testing.B, format Format, recs []Record, _ []byte) { writeAll(b, io.Discard, format, recs) })
}
