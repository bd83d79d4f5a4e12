package calls

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sluice/sluice/bench/meter"
	"github.com/sluice/sluice/ratelimit"
)

// Settings are what must be equal for cells to compare.
type Settings struct {
	Scale  float64          `json:"scale"`
	Budget ratelimit.Budget `json:"budget"`
	Device meter.Source     `json:"device"`
}

func (s Settings) describe() string {
	return fmt.Sprintf("scale %g, budget %v, device counters from %s", s.Scale, s.Budget, s.Device)
}

// Results are the cells saved in a directory, as one ENGINE.json for each engine.
type Results struct {
	dir      string
	settings Settings
	engines  map[string]cellsByName
}

type cellsByName map[string]Cell

type engineFile struct {
	Settings Settings    `json:"settings"`
	Cells    cellsByName `json:"cells"`
}

// Load returns the results in dir, if there are any.
func Load(dir string) (Results, error) {
	r := Results{dir: dir, engines: map[string]cellsByName{}}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	for _, entry := range entries {
		name, isJSON := strings.CutSuffix(entry.Name(), ".json")
		if !isJSON {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		text, err := os.ReadFile(path)
		if err != nil {
			return r, err
		}
		var f engineFile
		if err := json.Unmarshal(text, &f); err != nil {
			return r, fmt.Errorf("%s: %w", path, err)
		}
		if len(f.Cells) == 0 {
			continue
		}
		if err := r.adopt(f.Settings); err != nil {
			return r, fmt.Errorf("%s: %w", path, err)
		}
		r.engines[name] = f.Cells
	}
	return r, nil
}

// Resume is Load for a directory that is to get more cells, taken with s.
func Resume(dir string, s Settings) (Results, error) {
	r, err := Load(dir)
	if err == nil {
		err = r.adopt(s)
	}
	return r, err
}

func (r *Results) adopt(s Settings) error {
	if !r.Empty() && s != r.settings {
		return fmt.Errorf("%s has results with %s, which do not compare with %s: use another directory",
			r.dir, r.settings.describe(), s.describe())
	}
	r.settings = s
	return nil
}

// Empty reports whether no engine has results.
func (r Results) Empty() bool { return len(r.engines) == 0 }

// Replace saves cells in place of all the engine's cells on store that match only,
// so that one which has just failed does not keep an older figure.
func (r Results) Replace(engine, store string, only *regexp.Regexp, cells []Cell) error {
	if r.engines[engine] == nil {
		r.engines[engine] = cellsByName{}
	}
	saved := r.engines[engine]
	maps.DeleteFunc(saved, func(name string, _ Cell) bool {
		return strings.HasPrefix(name, store+"/") && only.MatchString(name)
	})
	for _, c := range cells {
		saved[c.Name] = c
	}
	text, err := json.MarshalIndent(engineFile{r.settings, saved}, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.dir, engine+".json"), append(text, '\n'), 0o644)
}
