package prefix

import (
	"bytes"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/wire"
)

// TestCommon tries every span and key of up to three bytes from the edges of a byte's range.
func TestCommon(t *testing.T) {
	all := [][]byte{nil}
	for i := 0; len(all[i]) < 3; i++ {
		for _, b := range []byte{0, 1, 0xfe, 0xff} {
			all = append(all, append(bytes.Clone(all[i]), b))
		}
	}
	for _, start := range all {
		for _, end := range all {
			span := keys.Span{Start: start, End: end}
			common := Common(span)
			for _, key := range all {
				if span.Contains(key) && !bytes.HasPrefix(key, common) {
					t.Fatalf("%x lies from %x to %x, but does not begin with %x", key, start, end, common)
				}
			}
		}
	}
	for want, end := range map[string]string{"ab/": "ab0", "a\xff\xff": "b", "\xff": "", "ab": "ab\xff"} {
		if got := Common(keys.Span{Start: []byte(want), End: []byte(end)}); string(got) != want {
			t.Errorf("from %q to %q, Common is %q", want, end, got)
		}
	}
}

func TestLongest(t *testing.T) {
	r, err := NewRule("@//", []int{4, 2, 4})
	if err != nil {
		t.Fatal(err)
	}
	many := string(bytes.Repeat([]byte("/"), 40))
	for key, want := range map[string]string{"": "", "a": "", "/": "/", "abc": "ab", "abcde": "abcd", "abcd/e@f": "abcd/e@", many: many[:MaxPerKey]} {
		if got := r.Longest([]byte(key)); string(got) != want {
			t.Errorf("Longest(%q) = %q, want %q", key, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(Rule{"/@", []int{3, 300}}.Append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		d := wire.Decoder{Rest: data}
		r := Decode(&d)
		if again := Decode(&wire.Decoder{Rest: r.Append(nil)}); !d.Failed && !again.Equal(r) {
			t.Errorf("%v reads back as %v", r, again)
		}
	})
}
