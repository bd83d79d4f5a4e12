package records

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"testing"
)

func TestBase64AgreesWithTheStandardLibrary(t *testing.T) {
	data := make([]byte, 120)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for n := range data {
		text := base64.StdEncoding.AppendEncode(nil, data[:n])
		if got := appendBase64([]byte("x"), data[:n]); string(got) != "x"+string(text) {
			t.Fatalf("got %s, want x%s", got, text)
		}
		wantStandardDecoding(t, text)
	}
	for i := range base64.StdEncoding.EncodedLen(len(data)) {
		text := base64.StdEncoding.AppendEncode(nil, data)
		wantStandardDecoding(t, text[:i])
		for c := range 256 {
			text[i] = byte(c)
			wantStandardDecoding(t, text)
		}
	}
}

func wantStandardDecoding(t *testing.T, text []byte) {
	want, wantErr := base64.StdEncoding.AppendDecode(nil, text)
	got, err := decodeBase64(nil, text)
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("%q: got %x, %v; want %x, %v", text, got, err, want, wantErr)
	}
}
