package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/backups"
)

// The flags that mean something only for a backup at a URL.
const (
	nameFlag     = "name"
	atFlag       = "at"
	sourceFlag   = "source"
	parallelFlag = "parallel"
)

var urlPattern = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

func isURL(arg string) bool { return urlPattern.MatchString(arg) }

func refuseURLFlags(cmd *cobra.Command) error {
	for _, flag := range []string{nameFlag, atFlag, sourceFlag, parallelFlag} {
		if cmd.Flags().Changed(flag) {
			return usagef("--%s needs a URL, such as file:///mnt/backups; a directory or a stream holds one backup", flag)
		}
	}
	return nil
}

func useDestination(cmd *cobra.Command, url string, work func(*backups.Destination) error) error {
	if !isURL(url) {
		return usagef("%q is not a URL; for a directory, give file:///its/path", url)
	}
	dest, err := backups.Open(cmd.Context(), url)
	if err != nil {
		return err
	}
	return cmp.Or(work(dest), dest.Close())
}

func addParallelFlag(cmd *cobra.Command, opts *backups.Options) {
	cmd.Flags().IntVar(&opts.Parallel, parallelFlag, backups.DefaultParallel, "tables to transfer at once, to or from a URL")
}

// showTransfer makes a transfer with opts drive a progress bar.
func showTransfer(cmd *cobra.Command, label string, opts *backups.Options) (stop func()) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return func() {}
	}
	bar := startProgress(cmd, label, 1, inBytes)
	opts.Progress = func(done, total int64) {
		bar.setTotal(total)
		bar.set(done)
	}
	return bar.stop
}

// choiceFlags chooses one of the backups at a URL.
type choiceFlags struct {
	name, source string
	at           moment
}

func addChoiceFlags(cmd *cobra.Command) *choiceFlags {
	f := new(choiceFlags)
	cmd.Flags().StringVar(&f.name, nameFlag, "", "the backup with this `name`, as \"sluice backups list\" shows it")
	addTextFlag(cmd, &f.at, atFlag, "time", `the last backup made by then: 2027-01-04T18:00:00Z, "2027-01-04 18:00" in local time, or an age such as 36h or 2d`)
	cmd.Flags().StringVar(&f.source, sourceFlag, "", "the source or store `id` to choose from, if the URL holds backups of several")
	cmd.MarkFlagsMutuallyExclusive(nameFlag, atFlag)
	cmd.MarkFlagsMutuallyExclusive(nameFlag, sourceFlag)
	return f
}

func (f *choiceFlags) backupName(cmd *cobra.Command, dest *backups.Destination) (string, error) {
	if cmd.Flags().Changed(nameFlag) { // Even an empty one must not mean the latest.
		return f.name, nil
	}
	latest, err := dest.Latest(cmd.Context(), f.source, time.Time(f.at))
	if errors.Is(err, backups.ErrAmbiguous) {
		return "", fmt.Errorf("%w; choose with --source or --name", err)
	}
	return latest.Name, err
}

// moment is a time as a flag.
type moment time.Time

func (m moment) MarshalText() ([]byte, error) { return time.Time(m).MarshalText() }

func (m *moment) UnmarshalText(text []byte) error {
	var ago age
	if err := ago.UnmarshalText(text); err == nil {
		*m = moment(time.Now().Add(-time.Duration(ago)))
		return nil
	}
	spelled := strings.Replace(string(text), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, spelled, time.Local); err == nil {
			if t.Nanosecond() == 0 { // A time copied from the list of backups must find its backup.
				t = t.Add(time.Second - 1)
			}
			*m = moment(t)
			return nil
		}
	}
	return errors.New(`want a time such as 2027-01-04T18:00:00Z or "2027-01-04 18:00", or an age such as 36h`)
}

// age is a positive duration as a flag. It may be in days.
type age time.Duration

func (a age) MarshalText() ([]byte, error) { return []byte(time.Duration(a).String()), nil }

func (a *age) UnmarshalText(text []byte) error {
	spelled := string(text)
	if days, err := strconv.ParseUint(strings.TrimSuffix(spelled, "d"), 10, 16); err == nil && strings.HasSuffix(spelled, "d") {
		spelled = fmt.Sprint(24*days, "h")
	}
	d, err := time.ParseDuration(spelled)
	if err != nil || d <= 0 {
		return errors.New("want an age such as 90m, 36h or 30d")
	}
	*a = age(d)
	return nil
}
