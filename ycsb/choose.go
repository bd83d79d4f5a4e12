package ycsb

import (
	"math"
	"math/rand"

	"github.com/pingcap/go-ycsb/pkg/generator"
)

// A Distribution says how likely each record is to be requested.
type Distribution string

// All but Latest choose among the records that exist when the phase starts.
const (
	Uniform    Distribution = "uniform"
	Zipfian    Distribution = "zipfian" // a few popular records, scattered over the key space
	Latest     Distribution = "latest"  // zipfian by age: the newest is the most popular
	Hotspot    Distribution = "hotspot"
	Sequential Distribution = "sequential" // each in turn, in the order of insertion
)

var distributions = []Distribution{Uniform, Zipfian, Latest, Hotspot, Sequential}

// A chooser makes one thread's random choices. go-ycsb's generators write to
// themselves on every call, so threads do not share them.
type chooser struct {
	operation  int64
	source     source
	rng        *rand.Rand
	kinds      *generator.Discrete
	record     func() int64
	scanLength func(*rand.Rand) int64
}

func newChooser(w Workload, records int64, inserts *insertions) *chooser {
	c := &chooser{kinds: generator.NewDiscrete()}
	c.rng = rand.New(&c.source)
	for kind, weight := range w.Mix {
		if weight > 0 {
			c.kinds.Add(weight, int64(kind))
		}
	}

	shortest, longest := int64(w.MinScan), int64(w.MaxScan)
	c.scanLength = generator.NewUniform(shortest, longest).Next
	if w.ScanLengths == Zipfian {
		c.scanLength = newZipfian(shortest, longest).Next
	}

	last := records - 1
	next := generator.NewUniform(0, last).Next
	switch w.Distribution {
	case Zipfian:
		next = generator.NewScrambledZipfian(0, last, generator.ZipfianConstant).Next
	case Latest:
		age := newZipfian(0, last)
		next = func(r *rand.Rand) int64 { return max(inserts.complete()-1-age.Next(r), 0) }
	case Hotspot:
		if float64(records)*w.HotData >= 1 { // the generator panics on an empty hot set
			next = generator.NewHotspot(0, last, w.HotData, w.HotOperations).Next
		}
	case Sequential:
		next = func(*rand.Rand) int64 { return c.operation % records }
	}
	c.record = func() int64 { return next(c.rng) }
	return c
}

// begin returns the kind of the given operation. That and the choices after it
// depend on the seed and the operation's number, not on the thread that makes them.
func (c *chooser) begin(seed uint64, operation int64) Kind {
	c.operation = operation
	c.source = source(mix(seed + uint64(operation)))
	return Kind(c.kinds.Next(c.rng))
}

// source is a random source that costs nothing to reseed.
type source uint64

func (s *source) Seed(seed int64) { *s = source(seed) }

func (s *source) Int63() int64 {
	*s++
	return int64(mix(uint64(*s)) >> 1)
}

func newZipfian(first, last int64) *generator.Zipfian {
	return generator.NewZipfian(first, last, generator.ZipfianConstant, zeta(last-first+1))
}

// zeta returns the sum of the first n zipfian weights. go-ycsb adds them one by
// one, which takes seconds for a large store; past the first few an integral is as good.
func zeta(n int64) float64 {
	const exactTerms, theta = 1000, generator.ZipfianConstant
	var sum float64
	for i := range min(n, exactTerms) {
		sum += math.Pow(float64(i+1), -theta)
	}
	if n > exactTerms {
		sum += (math.Pow(float64(n)+0.5, 1-theta) - math.Pow(exactTerms+0.5, 1-theta)) / (1 - theta)
	}
	return sum
}
