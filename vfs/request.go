package vfs

import "github.com/sluice/sluice/ratelimit"

// A long transfer goes in requests of the size that the volume bills as one operation.
// Smaller ones would waste IOPS; larger ones would save none, and delay the reads behind them.
const (
	// MaxRequestBytes is that size on most volumes, and what buffers are sized for.
	MaxRequestBytes = ratelimit.DefaultOpBytes

	// Where Budget.OpBytes says otherwise, requests follow it within these bounds. Under the
	// first they would cost too much processor time, and over the second too much memory.
	smallestRequestBytes, largestRequestBytes = 16 << 10, 1 << 20
)

// RequestBytesFor returns the size of a full request to a volume that bills opBytes as one operation.
func RequestBytesFor(opBytes int) int {
	return min(max(opBytes, smallestRequestBytes), largestRequestBytes) &^ (SectorBytes - 1)
}

// requestBytes returns the size of a full request to f.
func requestBytes(f File) int {
	if metered, ok := f.(*meteredFile); ok {
		return metered.meter.RequestBytes()
	}
	return MaxRequestBytes
}
