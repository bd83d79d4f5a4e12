package ratelimit

import (
	"context"
	"fmt"
)

// Class says who is waiting for a request, and so what share it gets of a busy volume.
type Class int

const (
	Foreground Class = iota // a caller waits for it
	Flush                   // background work that frees memory
	Compaction              // all other background work: merges, backups, checks, deleting files

	classes = iota
)

// Classes lists every Class, from the most pressing to the least.
var Classes = []Class{Foreground, Flush, Compaction}

func (c Class) valid() bool { return c >= 0 && c < classes }

// String returns "foreground", "flush" or "compaction".
func (c Class) String() string {
	if !c.valid() {
		return fmt.Sprintf("Class(%d)", int(c))
	}
	return [classes]string{"foreground", "flush", "compaction"}[c]
}

type classKey struct{}

// WithClass returns a context whose requests belong to c.
func WithClass(ctx context.Context, c Class) context.Context {
	return context.WithValue(ctx, classKey{}, c)
}

// classOf returns the Class given to WithClass, or else Foreground.
func classOf(ctx context.Context) Class {
	c, _ := ctx.Value(classKey{}).(Class)
	return c
}
