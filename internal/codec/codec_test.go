package codec

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func letters(r *rand.Rand, n, alphabet int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.IntN(alphabet))
	}
	return b
}

// trained returns a codec that has reviewed values from next.
func trained(t testing.TB, kind keys.Kind, next func() []byte) *Codec {
	frames, err := NewFrames()
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(kind, frames, nil)
	for err == nil && len(c.Sampled()) == 0 && c.Compresses() {
		c.Pack(nil, next(), 0)
	}
	if book := c.Review(); book != nil {
		err = c.AddBook(book)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRoundTrip(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, kind := range []keys.Kind{keys.Raw, keys.LZ4, keys.ZSTD} {
		c := trained(t, kind, func() []byte { return letters(r, 1000, 16) })
		reopened, err := New(keys.Raw, c.frames, c.Books())
		if err != nil {
			t.Fatal(err)
		}
		for range 500 {
			value := letters(r, r.IntN(2<<r.IntN(15)), 1<<r.IntN(9))
			p := c.Pack(nil, value, 42)
			got, err := reopened.Unpack([]byte("x"), p)
			if err != nil || !bytes.Equal(got[1:], value) || p.Deadline() != 42 || len(p) > len(value)+keys.MaxHeaderBytes {
				t.Fatalf("kind %d: %d bytes became %d of kind %d: %v", kind, len(value), len(p), p.Kind(), err)
			}
		}
	}
}

// patchwork returns runs of noise, of few letters and of repeats.
func patchwork(r *rand.Rand, n int) (b []byte) {
	for len(b) < n {
		if size := 1 + r.IntN(1<<r.IntN(17)); len(b) > 0 && r.IntN(3) == 0 {
			for back := 1 + r.IntN(len(b)); size > 0; size-- {
				b = append(b, b[len(b)-back])
			}
		} else {
			b = append(b, letters(r, size, 1<<r.IntN(9))...)
		}
	}
	return b[:n]
}

func FuzzRoundTrip(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 1))
	c := trained(f, keys.ZSTD, func() []byte { return patchwork(r, 1000) })
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 0))
		value := patchwork(r, r.IntN(1<<(10+r.IntN(10))))
		if got, err := c.Unpack(nil, c.Pack(nil, value, 0)); err != nil || !bytes.Equal(got, value) {
			t.Fatalf("%d bytes came back as %d: %v", len(value), len(got), err)
		}
	})
}

func TestReviewFitsTheValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	shared := letters(r, 900, 64)
	for name, test := range map[string]struct {
		next               func() []byte
		inMemory, inTables keys.Kind
	}{
		"unrelated": {func() []byte { return letters(r, 1000, 16) }, keys.FirstBook, keys.FirstBook},
		"alike":     {func() []byte { return append(letters(r, 100, 64), shared...) }, keys.FirstBook, keys.Raw},
		"noise":     {func() []byte { return letters(r, 1000, 256) }, keys.Raw, keys.Raw},
	} {
		c := trained(t, keys.ZSTD, test.next)
		p := c.Pack(nil, test.next(), 0)
		stored, err := c.ForTable(p, new([]byte))
		if err != nil || p.Kind() != test.inMemory || stored.Kind() != test.inTables {
			t.Errorf("%s: kind %d in memory and %d in tables: %v", name, p.Kind(), stored.Kind(), err)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 1))
	next := func() []byte { return letters(r, 300, 4) }
	c := trained(f, keys.ZSTD, next)
	f.Add([]byte(c.Pack(nil, next(), 0)), c.Books()[0])
	f.Add([]byte(c.Pack(nil, make([]byte, maxBookBytes), 1)), c.Books()[0])
	f.Add([]byte(trained(f, keys.LZ4, next).Pack(nil, make([]byte, 300), 0)), c.Books()[0])
	f.Fuzz(func(t *testing.T, data, book []byte) {
		c, err := New(keys.ZSTD, c.frames, [][]byte{book})
		if p := keys.Payload(data); err == nil && p.Valid() {
			if value, err := c.Unpack(nil, p); err == nil && uint64(len(value)) > max(maxExpansion(p.Kind(), len(p)), uint64(len(p))) {
				t.Errorf("%d bytes became %d", len(p), len(value))
			}
		}
	})
}

// movingDecoder appends as a Zstandard decoder may: in memory of its own.
type movingDecoder struct{ frameDecoder }

func (d movingDecoder) DecodeAll(src, dst []byte) ([]byte, error) {
	return d.frameDecoder.DecodeAll(src, append(make([]byte, 0, cap(dst)), dst...))
}

func TestFrameNeedNotBeDecodedInPlace(t *testing.T) {
	frames, err := NewFrames()
	if err != nil {
		t.Fatal(err)
	}
	frames.decoder = movingDecoder{frames.decoder}
	value := bytes.Repeat([]byte("value"), 20)
	frame := frames.encode(nil, value, keys.ZSTD)[1:] // after its length
	if out := make([]byte, len(value)); !frames.decode(out, frame, keys.ZSTD) || !bytes.Equal(out, value) {
		t.Errorf("decoded %q", out)
	}
}
