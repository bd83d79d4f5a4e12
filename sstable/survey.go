package sstable

import (
	"bytes"
	"slices"

	"github.com/sluice/sluice/internal/keys"
)

const (
	maxProbes           = 256
	maxProbeBytes       = 512 << 10 // so long keys get fewer probes
	metaSamples         = 8
	maxSampleBytes      = 128 // beyond what a key shares with those near it
	deadlineSampleBytes = 4 << 10
)

// survey gathers what a table's Meta says of its entries.
type survey struct {
	keys     [][]byte // every stride'th
	keyBytes int
	stride   int64

	bytes         int64 // before block compression
	expiringBytes int64
	deadlines     []int64
}

func (s *survey) add(m *Meta, e *keys.Entry, size int) {
	s.stride = max(s.stride, 1)
	if m.Entries&(s.stride-1) == 0 {
		if len(s.keys) == maxProbes || s.keyBytes >= maxProbeBytes && len(s.keys)%2 == 0 {
			s.thin()
		}
		s.keys, s.keyBytes = append(s.keys, bytes.Clone(e.Key)), s.keyBytes+len(e.Key)
	}
	m.Entries++
	if e.Payload.Kind() == keys.Add {
		m.Adds++
	}
	m.MinSeq, m.MaxSeq = min(m.MinSeq, e.Seq), max(m.MaxSeq, e.Seq)
	s.bytes += int64(size)
	if deadline := e.Payload.Deadline(); deadline != 0 && e.Payload.Kind() == keys.Delete {
		// The table has a deadline, but no expiring bytes: Adds need this tombstone, so rewriting it would free nothing.
		m.Deadlines = [4]int64{deadline, deadline, deadline, deadline}
	} else if deadline != 0 {
		s.expiringBytes += int64(size)
		for int64(len(s.deadlines))*deadlineSampleBytes < s.expiringBytes {
			s.deadlines = append(s.deadlines, deadline)
		}
	}
}

// thin keeps every other key, of an even number.
func (s *survey) thin() {
	half := len(s.keys) / 2
	for i := range half {
		s.keyBytes -= len(s.keys[2*i+1])
		s.keys[i] = s.keys[2*i]
	}
	s.keys, s.stride = slices.Delete(s.keys, half, len(s.keys)), 2*s.stride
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
