package main

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/vfs/emulate"
)

// volumeNames are the volumes that have both a budget and a profile built in.
var volumeNames = []string{"gp3", "io2", "pl0", "pl3"}

// textValue is a setting with a text form, such as a budget or a compression.
type textValue interface {
	encoding.TextMarshaler
	encoding.TextUnmarshaler
}

// addTextFlag adds a flag that parses into v, whose present value is the
// default. Help calls the argument kind, and the shell completes it from choices.
func addTextFlag(cmd *cobra.Command, v textValue, name, kind, usage string, choices ...string) {
	cmd.Flags().Var(textFlag{v, kind}, name, usage)
	if reflect.ValueOf(v).Elem().IsZero() {
		cmd.Flags().Lookup(name).DefValue = "" // The usage text says what zero means.
	}
	completeFlag(cmd, name, choices...)
}

// addSizeFlag adds a flag that takes a size such as 64MiB or 1.5GB.
func addSizeFlag(cmd *cobra.Command, bytes *int64, name, usage string) {
	addTextFlag(cmd, (*byteSize)(bytes), name, "size", usage)
}

func addMemoryFlag(cmd *cobra.Command, bytes *int64) {
	addSizeFlag(cmd, bytes, "memory", "memory for the store, such as 1GiB (default 256 MiB)")
}

// addCacheFlags adds the flags for the caches beneath the store's own memory.
func addCacheFlags(cmd *cobra.Command, opts *db.Options) {
	cmd.Flags().BoolVar(&opts.NoPageCache, "no-page-cache", false, "keep the store out of the machine's spare memory")
	cmd.Flags().StringVar(&opts.LocalCache.Dir, "local-cache", "", "`directory` for a disposable read cache on a faster disk")
	addSizeFlag(cmd, &opts.LocalCache.Bytes, "local-cache-size", "the size of --local-cache (default: most of the free space there)")
	_ = cmd.MarkFlagDirname("local-cache")
}

func addCompressionFlag(cmd *cobra.Command, c *db.Compression, otherwise string) {
	addTextFlag(cmd, c, "compression", "name",
		"how to compress what is written: zstd, lz4 or none (default: "+otherwise+")", "zstd", "lz4", "none")
}

// addBudgetFlag adds --budget, which parses into a *ratelimit.Budget.
func addBudgetFlag(cmd *cobra.Command, budget textValue) {
	addTextFlag(cmd, budget, "budget", "budget",
		`the volume's budget: "180MB/s,5000iops", "gp3" (its baseline: 125MiB/s,3000iops) or "unlimited" (default: learned)`,
		slices.Concat(volumeNames, []string{"unlimited"})...)
}

// addProfileFlag adds --profile, which names a volume to emulate.
func addProfileFlag(cmd *cobra.Command, profile *emulate.Profile, usage string) {
	names := append([]string{"gp3-5000"}, volumeNames...)
	slices.Sort(names)
	addTextFlag(cmd, profile, "profile", "profile",
		usage+": "+strings.Join(names, ", ")+" or MB/s,IOPS,WINDOW_MS,OP_KiB,READ_US,WRITE_US", names...)
}

// completeFlag makes the shell offer choices, and no file names, for a flag of cmd.
func completeFlag(cmd *cobra.Command, name string, choices ...string) {
	complete := cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err) // The flag is missing or was completed twice: a bug here.
	}
}

type textFlag struct {
	value textValue
	kind  string
}

func (f textFlag) Set(s string) error { return f.value.UnmarshalText([]byte(s)) }
func (f textFlag) Type() string       { return f.kind }

func (f textFlag) String() string {
	text, err := f.value.MarshalText()
	if err != nil {
		return ""
	}
	return string(text)
}

type byteSize int64

func (s byteSize) MarshalText() ([]byte, error) {
	return fmt.Append(nil, humanize.IBytes(uint64(s))), nil
}

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n > math.MaxInt64 {
		return errors.New("want a size such as 64MiB or 1.5GB")
	}
	*s = byteSize(n)
	return nil
}
