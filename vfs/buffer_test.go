package vfs

import "testing"

func TestBuffersAreAlignedAndWasteLittle(t *testing.T) {
	for n := 0; n < 2*maxPooledBytes; n += 1 + n/20 {
		b := NewBuffer(n)
		sectors := max(AlignUp(n, SectorBytes), SectorBytes)
		if p := b.Bytes; len(p) != n || cap(p) < sectors || cap(p) > sectors+sectors/8 || address(p)%SectorBytes != 0 {
			t.Fatalf("%d bytes: length %d, capacity %d, address %#x", n, len(p), cap(p), address(p))
		}
		b.Release()
	}
}

func TestSecondReleasePanics(t *testing.T) {
	b := NewBuffer(1)
	b.Release()
	defer func() {
		if recover() == nil {
			t.Fatal("two holders could now get the same memory")
		}
	}()
	b.Release()
}
