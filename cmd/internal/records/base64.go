package records

import (
	"errors"
	"slices"

	// Binary values are nearly all of a text export, and encoding/base64 would take most of the time to read one.
	"github.com/segmentio/asm/base64"
)

var errNotBase64 = errors.New("illegal base64")

func appendBase64(dst, data []byte) []byte {
	n := base64.StdEncoding.EncodedLen(len(data))
	dst = slices.Grow(dst, n)[:len(dst)+n]
	base64.StdEncoding.Encode(dst[len(dst)-n:], data)
	return dst
}

// decodeBase64 overwrites buf, or replaces it if it is too small.
func decodeBase64(buf, text []byte) ([]byte, error) {
	most := base64.StdEncoding.DecodedLen(len(text))
	buf = slices.Grow(buf[:0], most)[:most]
	n, err := base64.StdEncoding.Decode(buf, text)
	if err != nil {
		return nil, errNotBase64 // The offset in err counts only from the last vector.
	}
	return buf[:n], nil
}
