// Package result is the saved form of the benchmark's figures: one JSON file
// for each run and engine, so that repeating one engine keeps the others'. It is
// not a stable API.
package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/ratelimit"
	"github.com/sluice/sluice/ycsb"
)

// Trial is one engine's pass through one run.
type Trial struct {
	Run      string    `json:"run"`
	Engine   string    `json:"engine"`
	Family   string    `json:"family"`
	Started  time.Time `json:"started"`
	Machine  string    `json:"machine"`
	Settings Settings  `json:"settings"`
	Phases   []Phase   `json:"phases"`
	Error    string    `json:"error,omitempty"` // why the phases after these are missing
}

// Settings are what must be equal for trials to compare.
type Settings struct {
	Records     int64            `json:"records"`
	StoreBytes  int64            `json:"store_bytes,omitempty"` // in place of Records, for shapes
	Threads     int              `json:"threads"`
	PhaseTime   time.Duration    `json:"phase_time_ns"`
	MemoryBytes int64            `json:"memory_bytes"`
	Budget      ratelimit.Budget `json:"budget"`
	PageCache   bool             `json:"page_cache,omitempty"` // every engine may use it
	Rate        int64            `json:"rate,omitempty"`       // offered operations a second, in a fixed-load run
	Device      meter.Source     `json:"device"`
}

// Phase is what was measured in one phase.
type Phase struct {
	Name    string        `json:"name"`
	Elapsed time.Duration `json:"elapsed_ns"`    // for Settle, until background work ended
	YCSB    ycsb.Result   `json:"ycsb,omitzero"` // with no operations for Settle

	Device        meter.IO        `json:"device"`
	CPUTime       time.Duration   `json:"cpu_time_ns"`
	PeakRSSBytes  int64           `json:"peak_rss_bytes"` // since the process began
	DiskBytes     int64           `json:"disk_bytes"`     // at the end
	PeakDiskBytes int64           `json:"peak_disk_bytes"`
	EngineStats   json.RawMessage `json:"engine_stats"`
}

// Phase returns the phase with the given name, if the trial has it.
func (t Trial) Phase(name string) (Phase, bool) {
	for _, p := range t.Phases {
		if p.Name == name {
			return p, true
		}
	}
	return Phase{}, false
}

// Save writes t to dir/RUN/ENGINE.json.
func (t Trial) Save(dir string) error {
	text, err := json.MarshalIndent(t, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, t.Run), 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, t.Run, t.Engine+".json"), append(text, '\n'), 0o644)
}

// Load returns the trials of a run that are saved in dir, if any.
func Load(dir, run string) ([]Trial, error) {
	entries, err := os.ReadDir(filepath.Join(dir, run))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var trials []Trial
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		path := filepath.Join(dir, run, entry.Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var t Trial
		if err := json.Unmarshal(text, &t); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		trials = append(trials, t)
	}
	return trials, nil
}
