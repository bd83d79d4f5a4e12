package shape

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/ycsb"
)

// A Shape is one kind of program.
type Shape struct {
	Name   string
	About  string // a few words
	Traits Traits

	dataset   string // where the text of values comes from
	itemBytes int64  // the mean size of an item's keys and values
	program   func(items int64) program
}

// A program makes a shape's requests. Its store is a number of items: records, or small groups of them.
type program interface {
	// fill adds an item to c's batch. Items with higher numbers have later keys.
	fill(c *client, item int64)
	// step makes one request of the mix, and checks the answer.
	step(c *client) (ycsb.Kind, error)
}

// All lists the shapes.
var All = []Shape{mixgraphShape, cacheShape, countersShape, chainShape, versionsShape, eventsShape}

// Names returns the names of All.
func Names() []string {
	var names []string
	for _, s := range All {
		names = append(names, s.Name)
	}
	return names
}

// Find returns the shape with a name.
func Find(name string) (Shape, error) {
	for _, s := range All {
		if s.Name == name {
			return s, nil
		}
	}
	return Shape{}, fmt.Errorf("unknown shape %q: choose from %s", name, strings.Join(Names(), ", "))
}

// Items returns how many items make a store of so many bytes, before compression.
func (s Shape) Items(bytes int64) int64 { return bytes / s.itemBytes }
