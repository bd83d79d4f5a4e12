package main

import (
	"errors"
	"fmt"
	"log/slog"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/admin"
	"github.com/sluice/sluice/db"
	"github.com/sluice/sluice/ratelimit"
)

// storeFlags holds what the data commands need to know to open a store.
type storeFlags struct {
	opts       db.Options
	dataDirs   []string
	dataBudget ratelimit.Budget
}

// addOneVolumeFlags is addStoreFlags for a command that uses only the store's own directory.
func addOneVolumeFlags(cmd *cobra.Command) *storeFlags {
	f := new(storeFlags)
	addBudgetFlag(cmd, &f.opts.Budget)
	addMemoryFlag(cmd, &f.opts.MemoryBytes)
	addJSONFlag(cmd)
	return f
}

// addStoreFlags makes cmd a data command, whose first argument is a store's directory.
func addStoreFlags(cmd *cobra.Command) *storeFlags {
	f := addOneVolumeFlags(cmd)
	addCacheFlags(cmd, &f.opts)
	cmd.Flags().StringVar(&f.opts.LogVolume.Dir, "log-dir", "", "`directory` of the log, if the store keeps it on another volume")
	addTextFlag(cmd, &f.opts.LogVolume.Budget, "log-budget", "budget", "the budget of --log-dir")
	cmd.Flags().StringArrayVar(&f.dataDirs, "data-dir", nil, "`directory` of tables on another volume; repeat it for each")
	addTextFlag(cmd, &f.dataBudget, "data-budget", "budget", "the budget of each --data-dir")
	_ = cmd.MarkFlagDirname("log-dir")
	_ = cmd.MarkFlagDirname("data-dir")
	return f
}

func (f *storeFlags) addCreateFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.opts.Create, "create", false, "make a store if DIR has none")
}

const liveFlag = "live"

// addLiveFlag is for commands that are run on a schedule, and take long. liveOrClosed obeys it.
func addLiveFlag(cmd *cobra.Command) {
	cmd.Flags().Bool(liveFlag, false, "fail if the store is not running: opening it here would keep its program from starting")
}

func (f *storeFlags) options(cmd *cobra.Command) db.Options {
	opts := f.opts
	opts.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	for _, dir := range f.dataDirs {
		opts.DataVolumes = append(opts.DataVolumes, db.Volume{Dir: dir, Budget: f.dataBudget})
	}
	return opts
}

// read runs work on the store in dir: through the program that serves it, or else opened read-only.
func (f *storeFlags) read(cmd *cobra.Command, dir string, work func(admin.Store) error) error {
	opts := f.options(cmd)
	opts.ReadOnly = true
	return liveOrClosed(cmd, dir, work, func() error { return useStore(cmd, dir, opts, locally(work)) })
}

// change is read for work that writes.
func (f *storeFlags) change(cmd *cobra.Command, dir string, work func(admin.Store) error) error {
	return liveOrClosed(cmd, dir, work, func() error { return f.write(cmd, dir, locally(work)) })
}

// liveOrClosed runs live if a program serves the store in dir, and otherwise closed.
func liveOrClosed(cmd *cobra.Command, dir string, live func(admin.Store) error, closed func() error) error {
	store, dialErr := admin.Dial(cmd.Context(), dir)
	if dialErr == nil {
		return live(store)
	}
	if onlyLive, _ := cmd.Flags().GetBool(liveFlag); onlyLive { // It is false for a command without the flag.
		return explainDial(dialErr)
	}
	// Even a socket that this user may not reach can be one that a killed program left.
	err := closed()
	switch {
	case !errors.As(err, new(openElsewhere)):
		return err
	case !errors.Is(dialErr, admin.ErrNotServed):
		return dialErr
	}
	return fmt.Errorf("another process has %s open, and does not serve it; stop it first, or %s", dir, howToServe)
}

const howToServe = `add "go admin.Serve(ctx, store)" to the program, from github.com/sluice/sluice/admin`

// dialLive returns the store in dir, for a command that has no meaning on a closed one.
func dialLive(cmd *cobra.Command, dir string) (admin.Store, error) {
	store, err := admin.Dial(cmd.Context(), dir)
	return store, explainDial(err)
}

func explainDial(err error) error {
	if errors.Is(err, admin.ErrNotServed) {
		return fmt.Errorf("%w; this command needs a store that is running: start its program, or %s", err, howToServe)
	}
	return err
}

func locally(work func(admin.Store) error) func(*db.DB) error {
	return func(d *db.DB) error { return work(admin.Local(d)) }
}

// openElsewhere is the directory of a store that could not be opened because of its lock.
type openElsewhere string

func (dir openElsewhere) Error() string {
	return fmt.Sprintf("another process has %s open, and this command needs the store to itself; stop that process first", string(dir))
}

// write runs work on the store in dir. A store made for work that fails is removed again.
func (f *storeFlags) write(cmd *cobra.Command, dir string, work func(*db.DB) error) error {
	opts := f.options(cmd)
	if opts.Create && lacksStore(dir) {
		return useNewStore(cmd, dir, opts, work)
	}
	return useStore(cmd, dir, opts, work)
}

func useStore(cmd *cobra.Command, dir string, opts db.Options, work func(*db.DB) error) error {
	store, err := db.Open(cmd.Context(), dir, opts)
	if err != nil {
		return explainOpen(cmd, dir, err)
	}
	if err := work(store); err != nil {
		_ = store.Close() // It would only repeat the cause.
		return err
	}
	return store.Close()
}

// explainOpen adds what to do next, in the terms of the command line.
func explainOpen(cmd *cobra.Command, dir string, err error) error {
	switch {
	case cmd.Flags().Changed("local-cache-size") && !cmd.Flags().Changed("local-cache"):
		return usagef("--local-cache-size needs --local-cache")
	case errors.Is(err, db.ErrLocked):
		return openElsewhere(dir)
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%w; the store's directory comes first: %s", err, cmd.Use)
	case !errors.Is(err, db.ErrNoStore):
		return err
	case !lacksStore(dir):
		return fmt.Errorf("%w (--log-dir and --data-dir give a store's other volumes)", err)
	case cmd.Flags().Lookup("create") != nil && !cmd.Flags().Changed("create"):
		return fmt.Errorf("%w; add --create to make one", err)
	}
	return fmt.Errorf("%w; check the path, and that its volume is mounted", err)
}
