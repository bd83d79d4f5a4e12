package codec

import "encoding/binary"

// A Snappy block is tokens, some of which are followed by literal bytes. The two
// have little in common, so they are coded apart.

// token returns the size of the token that b starts with, and how many literals
// follow it. The size is 0 if b holds no whole token.
func token(b []byte) (size, literals int) {
	const oneByteLength, twoByteLength = 60, 61
	kind, length := b[0]&3, int(b[0]>>2)
	switch {
	case kind == 1 && len(b) >= 2:
		return 2, 0
	case kind == 2 && len(b) >= 3:
		return 3, 0
	case kind != 0:
	case length < oneByteLength:
		return 1, length + 1
	case length == oneByteLength && len(b) >= 2:
		return 2, int(b[1]) + 1
	case length == twoByteLength && len(b) >= 3:
		return 3, int(binary.LittleEndian.Uint16(b[1:])) + 1
	}
	return 0, 0 // the longer forms are for blocks over 64 KiB
}

// splitBlock appends the two parts of a block that has just been encoded, without its length.
func splitBlock(tokens, literals, block []byte) (_, _ []byte, ok bool) {
	_, header := binary.Uvarint(block)
	for block = block[header:]; len(block) > 0; {
		size, n := token(block)
		if size == 0 {
			return nil, nil, false
		}
		tokens = appendShort(tokens, block[:size])
		if n > 0 {
			literals = append(literals, block[size:size+n]...)
		}
		block = block[size+n:]
	}
	return tokens, literals, true
}

// replay carries out the two parts of a block, and reports whether they fill out exactly.
func replay(out, tokens, literals []byte) bool {
	at := 0
	for len(tokens) > 0 {
		size, n := token(tokens)
		if size == 0 || n > len(literals) || n > len(out)-at {
			return false
		}
		if n > 0 {
			at += copy(out[at:], literals[:n])
			tokens, literals = tokens[size:], literals[n:]
			continue
		}
		n, back := int(tokens[0]>>2&7)+4, int(tokens[0]>>5)<<8|int(tokens[1])
		if size == 3 {
			n, back = int(tokens[0]>>2)+1, int(binary.LittleEndian.Uint16(tokens[1:]))
		}
		if back == 0 || back > at || n > len(out)-at {
			return false
		}
		for from, end := at-back, at+n; at < end; { // a repeat may run into itself
			at += copy(out[at:end], out[from:at])
		}
		tokens = tokens[size:]
	}
	return at == len(out) && len(literals) == 0
}

// appendShort is quicker than append for a few bytes.
func appendShort(dst, src []byte) []byte {
	for _, b := range src { //nolint:staticcheck // append would call memmove
		dst = append(dst, b)
	}
	return dst
}
