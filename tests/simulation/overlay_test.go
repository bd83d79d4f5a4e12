package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func enginePath(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", name))
	must(t, err)
	return path
}

// buildWith returns a binary of these tests in which sources, by path, replace the engine's own.
func buildWith(t *testing.T, sources map[string]string) string {
	dir, replace := t.TempDir(), map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(dir, fmt.Sprint(len(replace), ".go"))
		must(t, os.WriteFile(replace[path], []byte(source), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	must(t, err)
	path, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulation.exe")
	must(t, os.WriteFile(path, overlay, 0o600))
	if out, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", path, "-o", binary).CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	return binary
}
