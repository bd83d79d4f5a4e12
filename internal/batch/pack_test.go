package batch

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/sluice/sluice/internal/codec"
	"github.com/sluice/sluice/internal/keys"
)

func TestPackKeepsEveryWriteInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(maxParts))
	frames, err := codec.NewFrames()
	if err != nil {
		t.Fatal(err)
	}
	c, err := codec.New(keys.LZ4, frames, nil)
	if err != nil {
		t.Fatal(err)
	}
	var packer Packer
	for random, round := rand.New(rand.NewPCG(1, 1)), 0; round < 50; round++ {
		var b, unpacked Batch
		for i := range 1 + random.IntN(40) {
			b.Add([]byte{byte(i)}, keys.Payload{byte(keys.Raw)}, bytes.Repeat([]byte{byte(i)}, 300<<random.IntN(10)))
		}
		packed := packer.Pack(&b, c)
		for key, payload := range packed.All() {
			raw, err := c.AppendRaw(nil, payload)
			if err != nil {
				t.Fatal(err)
			}
			unpacked.Add(key, raw, nil)
		}
		if !bytes.Equal(unpacked.Data, b.Data) || packed.Count != b.Count || !packed.HasPuts || len(packed.Data) >= len(b.Data) {
			t.Fatalf("%d writes of %d bytes became %d of %d", b.Count, len(b.Data), packed.Count, len(packed.Data))
		}
	}
}
