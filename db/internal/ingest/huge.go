package ingest

import (
	"github.com/sluice/sluice/internal/batch"
	"github.com/sluice/sluice/internal/keys"
	"github.com/sluice/sluice/internal/memplan"
)

// hugeBuffers serve one huge value after another, so that none leaves garbage of its own size.
type hugeBuffers struct {
	payload []byte
	alone   batch.Batch
}

// addHuge takes a value that the feed would copy several times. It is done with the value when it returns.
func (in *Ingest) addHuge(key []byte, header keys.Payload, body []byte) error {
	if err := in.feed.flush(); err != nil {
		return err
	}
	payload := in.packHuge(header, body)
	if in.ascending {
		return in.addNext(key, payload)
	}
	if int64(len(payload)) >= memplan.SortBuffer.Of(in.tree.Env.Arena.Limit()) {
		return in.addAsRun(key, payload)
	}
	in.huge.alone.Reset()
	in.huge.alone.Add(key, payload, nil)
	return in.addUnsorted(&in.huge.alone)
}

// packHuge returns the payload in one piece, compressed if that pays. One that
// comes in one piece and does not compress stays where it is.
func (in *Ingest) packHuge(header keys.Payload, body []byte) keys.Payload {
	codec := in.tree.Env.Codec
	if len(body) == 0 {
		return codec.ForMemory(header, &in.huge.payload)
	}
	in.huge.payload = codec.Pack(in.huge.payload[:0], body, header.Deadline())
	return in.huge.payload
}

// addAsRun writes a value that would fill the sort buffer as a run of its own, newer than all before it.
func (s *sorter) addAsRun(key []byte, payload keys.Payload) error {
	if err := s.finish(); err != nil {
		return err
	}
	if err := s.addNext(key, payload); err != nil {
		return err
	}
	return s.finish()
}
