package records

import "testing"

func TestIsTextSeesEveryByteAtEveryPlace(t *testing.T) {
	for c := range 256 {
		want := ' ' <= c && c <= '~' || c == '\t' || c == '\n' || c == '\r'
		for i := range 20 {
			text := []byte("~ ~  ~~ twenty bytes")
			if text[i] = byte(c); isText(text) != want {
				t.Errorf("isText(%q) is %v", text, !want)
			}
		}
	}
}
