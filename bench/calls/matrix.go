package calls

import (
	"fmt"
	"regexp"
	"slices"
)

const (
	defaultClients = 20

	// A small store fits in its memory several times over.
	smallMemoryBytes = 256 << 20
	smallDataBytes   = 40 << 20
	// A large store is 50 times its memory.
	largeMemoryBytes = 16 << 20
	largeDataBytes   = 50 * largeMemoryBytes
)

// A storePlan is a store, and the calls that are timed on it, in order.
type storePlan struct {
	name       string
	keys       keyShape
	valueBytes int
	dataBytes  int
	large      bool // it is filled by ingest, and cannot be warmed
	appends    bool // records are written in order, and new ones go at the end
	calls      []call
}

// A call is one thing to time.
type call struct {
	name string
	unit string // what it counts
	time func(*trial) error
}

// The units.
const (
	perCall  = "call"
	perEntry = "entry"
)

var (
	get         = reading("get", perCall, defaultClients, (*client).get)
	shortScan   = reading("scan-short", perCall, defaultClients, (*client).shortScan)
	longScan    = reading("scan-long", perEntry, 1, longScanOf(span{}))
	put         = writing("put", perCall, defaultClients, putOf(durable))
	unsyncedPut = writing("put-nosync", perCall, defaultClients, putOf(unsynced))

	fewCalls = []call{get, shortScan, longScan, put, unsyncedPut}

	reads = []call{
		get,
		reading("get-miss", perCall, defaultClients, (*client).getMissing),
		reading("has", perCall, defaultClients, (*client).has),
		reading("get-many", perEntry, defaultClients, (*client).getMany),
		reading("snapshot", perCall, defaultClients, (*client).snapshotGet),
		reading("seek", perCall, defaultClients, (*client).seek),
		shortScan,
		longScan,
		reading("scan-reverse", perEntry, 1, longScanOf(span{reverse: true})),
		reading("scan-keys", perEntry, 1, longScanOf(span{keysOnly: true})),
	}

	backup     = call{"backup", perEntry, (*trial).backup}
	check      = call{"check", perEntry, (*trial).check}
	reopening  = []call{{"open", perCall, (*trial).timeOpen}, {"close", perCall, (*trial).timeClose}}
	wholeStore = slices.Concat([]call{
		{"checkpoint", perCall, (*trial).checkpoint},
		backup,
		{"restore", perEntry, (*trial).restore},
		{"export", perEntry, (*trial).export},
		{"import", perEntry, (*trial).importFile},
		{"ingest", perEntry, (*trial).ingest},
		check,
	}, reopening)

	// Writes that leave little work behind come first. Deletes come last, as a transaction needs its keys.
	lightWrites = []call{
		{"transaction", perCall, (*trial).transactions},
		put,
		writing("batch-1", perEntry, defaultClients, batchOf(1)),
	}
	heavyWrites = []call{
		writing("batch-100", perEntry, defaultClients, batchOf(100)),
		writing("batch-10000", perEntry, 1, batchOf(10_000)),
		unsyncedPut,
	}
	deletes = []call{
		writing("delete", perCall, defaultClients, (*client).delete),
		writing("delete-range", perCall, defaultClients, (*client).deleteRange),
	}

	variedReads       = slices.Concat(varied(reading, get, (*client).get), varied(reading, shortScan, (*client).shortScan))
	variedPuts        = varied(writing, put, putOf(durable))
	variedUnsyncedPut = varied(writing, unsyncedPut, putOf(unsynced))

	queueCalls = []call{
		writing("cycle", perCall, 1, cycleOf(durable)),
		writing("cycle-nosync", perCall, 1, cycleOf(unsynced)),
	}
)

// varied returns c with fewer and with more clients than the default.
func varied(kind func(string, string, int, operation) call, c call, op operation) (calls []call) {
	for _, clients := range []int{1, 200} {
		calls = append(calls, kind(fmt.Sprintf("%s@%d", c.name, clients), c.unit, clients, op))
	}
	return calls
}

var matrix = []storePlan{
	{
		name: "1k", keys: hashedKey, valueBytes: 1 << 10, dataBytes: smallDataBytes,
		calls: slices.Concat(reads, variedReads, wholeStore, lightWrites, variedPuts, heavyWrites, variedUnsyncedPut, deletes),
	},
	{
		name: "state", keys: stateKey, valueBytes: 100, dataBytes: smallDataBytes,
		calls: slices.Concat(reads, wholeStore, lightWrites, heavyWrites, deletes),
	},
	// Fewer bytes, or warming its many keys would take most of the time.
	{name: "16b", keys: hashedKey, valueBytes: 16, dataBytes: 15 << 20, calls: fewCalls},
	{name: "paths", keys: pathKey, valueBytes: 100, dataBytes: smallDataBytes, calls: fewCalls},
	{name: "series", keys: timeKey, valueBytes: 100, dataBytes: smallDataBytes, appends: true, calls: fewCalls},
	{name: "64k", keys: hashedKey, valueBytes: 64 << 10, dataBytes: smallDataBytes, calls: fewCalls},
	{name: "4m", keys: hashedKey, valueBytes: 4 << 20, dataBytes: 49 << 20, calls: fewCalls},
	{name: "queue", keys: timeKey, valueBytes: 100, dataBytes: 8 << 20, appends: true, calls: queueCalls},
	{
		name: "large-1k", keys: hashedKey, valueBytes: 1 << 10, dataBytes: largeDataBytes, large: true,
		calls: slices.Concat(reads, variedReads, []call{backup, check}, reopening, lightWrites, variedPuts, heavyWrites, variedUnsyncedPut, deletes),
	},
	{
		name: "large-state", keys: stateKey, valueBytes: 100, dataBytes: largeDataBytes, large: true,
		calls: slices.Concat(reads, lightWrites, heavyWrites, deletes),
	},
	{name: "large-64k", keys: hashedKey, valueBytes: 64 << 10, dataBytes: largeDataBytes, large: true, calls: fewCalls},
}

// filling returns the call that gives the store its records. It runs whether or not it is chosen.
func (p storePlan) filling() call {
	if p.large {
		return call{"ingest", perEntry, (*trial).fillByIngest}
	}
	return call{"fill", perEntry, (*trial).fillByBatches}
}

func (p storePlan) cellName(c call) string { return p.name + "/" + c.name }

func (p storePlan) cellNames() []string {
	names := []string{p.cellName(p.filling())}
	for _, c := range p.calls {
		names = append(names, p.cellName(c))
	}
	return names
}

// Stores returns the names of the stores that have a cell which only matches.
func Stores(only *regexp.Regexp) (names []string) {
	for _, p := range matrix {
		if slices.ContainsFunc(p.cellNames(), only.MatchString) {
			names = append(names, p.name)
		}
	}
	return names
}

// CellNames returns the name of every cell, in the order of a run.
func CellNames() (names []string) {
	for _, p := range matrix {
		names = append(names, p.cellNames()...)
	}
	return names
}
