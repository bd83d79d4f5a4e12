package shape

import (
	"encoding/binary"
	"encoding/hex"
	"math"

	"github.com/cespare/xxhash/v2"
)

func hash(n int64) uint64 {
	var raw [8]byte
	binary.LittleEndian.PutUint64(raw[:], uint64(n))
	return xxhash.Sum64(raw[:])
}

// fraction turns an item's number into a lasting random number above 0 and up to 1.
func fraction(item int64) float64 { return float64(hash(item)>>11+1) / (1 << 53) }

// scatter maps the numbers below n onto themselves, one to one, and parts neighbours.
func scatter(i, n int64) int64 {
	const prime = 2654435761 // above MaxItems, so it shares no factor with n
	return i * prime % n
}

// position spreads the numbers below n over 64 bits, as sorted hashes would lie.
func position(i, n int64) uint64 {
	gap := math.MaxUint64 / uint64(n)
	return uint64(i)*gap + hash(i)%gap
}

// zipf turns u, from 0 to 1, into a rank below n. Rank r has a weight of about (r+1)^-exponent.
// The standard library's generator takes no exponent under 1.
func zipf(u, exponent float64, n int64) int64 {
	power := 1 - exponent
	low, high := math.Pow(0.5, power), math.Pow(float64(n)+0.5, power)
	rank := int64(math.Pow(low+u*(high-low), 1/power) - 0.5)
	return min(max(rank, 0), n-1)
}

// pareto turns u, above 0 and up to 1, into a draw from a generalized Pareto distribution.
func pareto(u, k, sigma float64) float64 { return sigma * (math.Pow(u, -k) - 1) / k }

// appendHex appends 16 digits that sort as n does.
func appendHex(dst []byte, n uint64) []byte {
	var raw [8]byte
	binary.BigEndian.PutUint64(raw[:], n)
	return hex.AppendEncode(dst, raw[:])
}

// hashedKey returns a key of a size: a namespace, and then what looks like a hash in hexadecimal.
func hashedKey(dst []byte, namespace string, item, items int64, size int) []byte {
	dst = append(dst[:0], namespace...)
	for n := position(item, items); len(dst) < size; n = hash(int64(n)) {
		dst = appendHex(dst, n)
	}
	return dst[:size]
}
