package sstable

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

const (
	maxProbes           = 256
	metaSamples         = 8
	maxSampleBytes      = 128 // beyond what a key shares with those near it
	deadlineSampleBytes = 4 << 10
)

// survey gathers what a table's Meta says of its entries.
type survey struct {
	keys   [][]byte // every stride'th
	stride int64

	bytes         int64 // before block compression
	expiringBytes int64
	deadlines     []int64
}

func (s *survey) add(m *Meta, e *keys.Entry, size int) {
	if s.stride = max(s.stride, 1); m.Entries&(s.stride-1) == 0 {
		if len(s.keys) == maxProbes {
			for i := range maxProbes / 2 {
				s.keys[i] = s.keys[2*i]
			}
			s.keys, s.stride = s.keys[:maxProbes/2], 2*s.stride
		}
		s.keys = append(s.keys, bytes.Clone(e.Key))
	}
	m.Entries++
	m.MinSeq, m.MaxSeq = min(m.MinSeq, e.Seq), max(m.MaxSeq, e.Seq)
	s.bytes += int64(size)
	if deadline := e.Payload.Deadline(); deadline != 0 {
		s.expiringBytes += int64(size)
		for int64(len(s.deadlines))*deadlineSampleBytes < s.expiringBytes {
			s.deadlines = append(s.deadlines, deadline)
		}
	}
}

// samples are fewer where they are long, since every manifest holds them.
func (s *survey) samples(count int) (samples [][]byte) {
	total := 0
	for i := range count {
		at := (2*i + 1) * len(s.keys) / (2 * count)
		size := keys.SharedPrefix(s.keys[max(at-1, 0)], s.keys[at]) + maxSampleBytes
		samples = append(samples, bytes.Clone(s.keys[at][:min(len(s.keys[at]), size)]))
		total += len(samples[i])
	}
	if count > 1 && total > 2*metaSamples*maxSampleBytes {
		return s.samples(count / 2)
	}
	return samples
}

func (s *survey) finish(m *Meta) {
	m.Samples = s.samples(metaSamples)
	if len(s.deadlines) == 0 {
		return
	}
	m.ExpiringBytes = int64(float64(m.SummaryOffset) * float64(s.expiringBytes) / float64(s.bytes))
	slices.Sort(s.deadlines)
	for i := range m.Deadlines {
		m.Deadlines[i] = s.deadlines[((i+1)*len(s.deadlines)-1)/len(m.Deadlines)]
	}
}
