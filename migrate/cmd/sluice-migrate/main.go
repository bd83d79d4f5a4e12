// Sluice-migrate converts Pebble and Badger stores to Sluice, and Sluice stores to Pebble.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/sluice/sluice/migrate"
	"github.com/sluice/sluice/ratelimit"
)

const description = `Copy a store into a new one of another kind, then compare every key.

Stop the program that uses the source first; the source is only read. After an
interruption, the same command resumes. Example:

    sluice-migrate from-pebble /data/pebble /data/sluice --budget gp3`

type paths struct {
	Source      string `arg:"" help:"The store to read."`
	Destination string `arg:"" help:"The store to make. It must not exist."`
}

type commandLine struct {
	Budget ratelimit.Budget `placeholder:"gp3" help:"Budget of the volume under the Sluice store, such as gp3 or 180MB/s,5000iops. Learned if not given."`
	JSON   bool             `help:"Print the result as JSON."`

	FromPebble struct {
		paths
		WALDir []string `name:"wal-dir" sep:"none" placeholder:"DIR" help:"Where the write-ahead log is, if not in the source. Repeat it for a failover directory."`
	} `cmd:"" help:"Convert a Pebble v2 store to Sluice."`
	FromBadger struct {
		paths
		ValueDir     string               `placeholder:"DIR" help:"Where the value log is, if not in the source."`
		KeyFile      kong.FileContentFlag `placeholder:"FILE" help:"File that holds exactly the encryption key. The Sluice store is not encrypted."`
		DropUserMeta bool                 `help:"Copy entries without their UserMeta byte, rather than stop."`
	} `cmd:"" help:"Convert a Badger v4 store to Sluice, keeping expiry."`
	ToPebble struct {
		paths
		DropExpiry bool `help:"Make expiring keys permanent, rather than stop."`
	} `cmd:"" help:"Convert a Sluice store to Pebble v2."`
}

func main() {
	var line commandLine
	parser := kong.Must(&line, kong.Name("sluice-migrate"), kong.Description(description))
	parsed, err := parser.Parse(os.Args[1:])
	if err != nil {
		parser.Errorf("%v; see --help", err)
		os.Exit(2)
	}
	if err := line.run(parsed.Selected().Name); err != nil {
		parser.Errorf("%v", err)
		os.Exit(1)
	}
}

func (line *commandLine) run(command string) error {
	convert, dirs := migrate.FromPebble, line.FromPebble.paths
	switch command {
	case "from-badger":
		convert, dirs = migrate.FromBadger, line.FromBadger.paths
	case "to-pebble":
		convert, dirs = migrate.ToPebble, line.ToPebble.paths
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // The first signal asks for clean-up; a second one kills.

	update, finish := showProgress()
	report, err := convert(ctx, dirs.Source, dirs.Destination, migrate.Options{
		Budget:         line.Budget,
		Progress:       update,
		PebbleWALDirs:  line.FromPebble.WALDir,
		BadgerValueDir: line.FromBadger.ValueDir,
		BadgerKey:      line.FromBadger.KeyFile,
		DropUserMeta:   line.FromBadger.DropUserMeta,
		DropExpiry:     line.ToPebble.DropExpiry,
	})
	finish()
	if err != nil {
		return err
	}
	if line.JSON {
		return json.NewEncoder(os.Stdout).Encode(report)
	}
	_, err = fmt.Printf("%s holds %s keys (%s), all verified; this run copied %s of them\n", dirs.Destination,
		humanize.Comma(report.Verified.Keys), size(report.Verified.Bytes), humanize.Comma(report.Copied.Keys))
	return err
}

// showProgress draws a spinner, since a compressed store does not say how much it holds.
func showProgress() (update func(migrate.Report), finish func()) {
	var copied, verified atomic.Int64
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(1))
	spinner := display.AddSpinner(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string {
		return fmt.Sprintf("copied %s, verified %s", size(copied.Load()), size(verified.Load()))
	})))
	update = func(r migrate.Report) {
		copied.Store(r.Copied.Bytes)
		verified.Store(r.Verified.Bytes)
	}
	return update, func() {
		spinner.Abort(true)
		display.Wait()
	}
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
