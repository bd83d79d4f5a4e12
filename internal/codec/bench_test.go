package codec

import (
	"encoding/binary"
	"testing"

	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/ycsb/dataset"
)

// BenchmarkValue compares a code book with a Zstandard frame for each 1 KiB value.
func BenchmarkValue(b *testing.B) {
	set, err := dataset.Generate("medium", dataset.Fixed(1024))
	if err != nil {
		b.Fatal(err)
	}
	var values [][]byte
	next := func() []byte {
		values = append(values, set.Append(nil, binary.AppendUvarint(nil, uint64(len(values))), 0))
		return values[len(values)-1]
	}
	c := trained(b, keys.ZSTD, next)
	for values = values[:0:0]; len(values) < 8192; {
		next()
	}
	for name, p := range map[string]*plan{"book": c.plan.Load(), "frame": {}} {
		var packed []keys.Payload
		var buf []byte
		size := 0
		for _, v := range values {
			packed = append(packed, c.pack(nil, v, 0, p))
			size += len(packed[len(packed)-1])
		}
		b.Run(name+"/pack", func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				buf = c.pack(buf[:0], values[i%len(values)], 0, p)
			}
			b.ReportMetric(float64(1024*len(values))/float64(size), "ratio")
		})
		b.Run(name+"/unpack", func(b *testing.B) {
			for i := 0; b.Loop() && err == nil; i++ {
				buf, err = c.Unpack(buf[:0], packed[i%len(packed)])
			}
		})
	}
	if err != nil {
		b.Fatal(err)
	}
}
