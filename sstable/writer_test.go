package sstable

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/keys"
)

func TestHugeVersionsAmongSmallOnes(t *testing.T) {
	for _, kind := range []keys.Kind{keys.Raw, keys.LZ4, keys.ZSTD} {
		source, meta, file, _ := writeSample(t, 1, kind)
		file.Reset()
		w := NewWriter(source, meta, file, file, WriterOptions{FilterBits: 16})
		small, zeros, random := []byte("small"), make([]byte, w.maxBufferedBytes), make([]byte, w.maxBufferedBytes)
		_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it cannot fail
		var want []keys.Entry
		for key, versions := range [][][]byte{{random}, {small}, {small, zeros, small}, {random, random}, {small}, {zeros}} {
			for i, value := range versions {
				payload := append(keys.AppendHeader(nil, keys.Raw, 77), value...)
				want = append(want, keys.Entry{Key: []byte{'k', byte(key)}, Seq: keys.Seq(9 - i), Payload: payload})
				if err := w.Add(&want[len(want)-1], true); err != nil {
					t.Fatal(err)
				}
			}
		}
		r, err := w.Finish()
		if err != nil {
			t.Fatal(err)
		}
		got, err := readAll(t.Context(), r, keys.Forward)
		for i := range got {
			got[i].Payload, _ = source.codec.AppendRaw(nil, got[i].Payload)
		}
		if r.Close(); err != nil || !slices.EqualFunc(got, want, sameEntry) {
			t.Errorf("kind %d: %d entries of %d, %v", kind, len(got), len(want), err)
		}
		if kind != keys.Raw && file.Len() > 4*len(random) {
			t.Errorf("kind %d: the zeros were not compressed", kind)
		}
		var copied bytes.Buffer
		if err := Copy(t.Context(), file, meta, &copied); err != nil || !bytes.Equal(copied.Bytes(), file.Bytes()) {
			t.Errorf("kind %d: the copy differs: %v", kind, err)
		}
	}
}
