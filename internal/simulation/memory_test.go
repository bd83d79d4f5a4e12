package simulation

import (
	"context"
	"reflect"

	"github.com/sluice/sluice/internal/arena"
)

// crowdOut takes all of the store's memory until release, as the other stores of a pool may.
// The clients' keys are so few that their reads would otherwise never reach the disk.
func (l *life) crowdOut() (release func()) {
	memory := (*arena.Arena)(reflect.ValueOf(l.store).Elem().FieldByName("pool").Elem().FieldByName("arena").UnsafePointer())
	memory.Reserve(memory.Limit())
	return func() { memory.Reserve(-memory.Limit()) }
}

func (c *client) readCrowded(ctx context.Context) error {
	defer c.crowdOut()()
	return c.read(ctx)
}
