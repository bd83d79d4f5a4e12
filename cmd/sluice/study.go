package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/cmd/internal/study"
	"github.com/sluice/sluice/vfs/emulate"
	"github.com/sluice/sluice/ycsb"
)

// studyFlags holds the settings that flags set directly, and the flags that need interpreting.
type studyFlags struct {
	study.Settings
	experiments        []string
	full               bool
	profile            emulate.Profile
	out, scratch, from string
}

func newStudyCommand() *cobra.Command {
	var f studyFlags
	cmd := &cobra.Command{
		Use:   "study",
		Short: "Run the case study and write a report",
		Long: `Compare five limiter modes on YCSB Load and A to F, and three compressions on three data sets.

With no flags it runs scaled down on an emulated PL0 volume, in about five minutes. It prints a
summary, writes results.json, report.html and charts, and removes its stores however it ends.`,
		Example: `  sluice study
  sluice study --experiment limiter --profile gp3
  sluice study --full --duration 2m --dir /mnt/data --budget 180MB/s,5000iops
  sluice study --from sluice-study/unfinished.json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.from != "" {
				return rebuildStudy(cmd, f.from, f.out)
			}
			settings, err := f.settings(cmd)
			if err != nil {
				return usageError{err}
			}
			return runStudy(cmd, settings, f.out)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.out, "out", "sluice-study", "the `directory` for the results and the report")
	flags.StringVar(&f.from, "from", "", "measure nothing, and make the report from this `file` of results")
	flags.StringSliceVar(&f.experiments, "experiment", []string{string(study.Limiter), string(study.Compression)},
		"the `names` of the experiments to run: limiter, compression or volumes")
	completeFlag(cmd, "experiment", string(study.Limiter), string(study.Compression), string(study.Volumes))
	flags.BoolVar(&f.full, "full", false, "use the paper's scale, 10 million records and 5 million operations a workload; takes many hours")
	flags.Int64Var(&f.Records, "records", study.ScaledRecords, "records to load; memory is scaled to match")
	flags.DurationVar(&f.Duration, "duration", study.ScaledDuration, "length of each workload but Load; with --full, a cap that applies only if given")
	flags.IntVar(&f.Threads, "threads", ycsb.DefaultThreads, "concurrent clients")
	flags.Uint64Var(&f.Seed, "seed", 1, "seed of the requests")
	addProfileFlag(cmd, &f.profile, "the volume to emulate (default pl0)")
	flags.StringVar(&f.scratch, "scratch", "", "the `directory` that holds the emulated volume's files (default: the system's temporary one)")
	flags.StringVar(&f.Dir, "dir", "", "measure the real volume under this `directory`; needs --budget")
	addTextFlag(cmd, &f.Budget, "budget", "budget", `the volume's budget, such as "gp3" or "180MB/s,5000iops" (default: the profile's)`, volumeNames...)
	flags.BoolVar(&f.Buffered, "buffered", false, "go through the page cache instead of using direct I/O")
	addJSONFlag(cmd)
	for _, name := range []string{"experiment", "full", "records", "duration", "threads", "seed", "profile", "scratch", "dir", "budget", "buffered"} {
		cmd.MarkFlagsMutuallyExclusive("from", name)
	}
	return cmd
}

func (f studyFlags) settings(cmd *cobra.Command) (study.Settings, error) {
	s, given := f.Settings, cmd.Flags().Changed
	switch {
	case f.full && given("records"):
		return s, errors.New("--full sets the number of records: leave out --records")
	case given("dir") && (given("profile") || given("scratch")):
		return s, errors.New("--dir measures a real volume: --profile and --scratch are for an emulated one")
	case given("dir") && !given("budget"):
		return s, errors.New(`--dir needs the volume's --budget, which "sluice probe" can measure`)
	}
	for _, name := range f.experiments {
		s.Experiments = append(s.Experiments, study.Experiment(name))
	}
	if f.full {
		s.Records, s.Operations = study.PaperRecords, study.PaperOperations
		if !given("duration") {
			s.Duration = 0
		}
	}
	if !given("dir") {
		pl0, err := emulate.ParseProfile("pl0")
		if err != nil {
			return s, err
		}
		s.Profile, s.Dir = new(cmp.Or(f.profile, pl0)), cmp.Or(f.scratch, os.TempDir())
		if !given("budget") {
			s.Budget = s.Profile.Budget()
		}
	}
	return s, s.Validate()
}

func runStudy(cmd *cobra.Command, settings study.Settings, out string) error {
	_, err := os.Stat(out)
	if errors.Is(err, os.ErrNotExist) {
		defer func() { _ = os.Remove(out) }() // It stays unless it is empty.
	}
	if err := checkWritable(out); err != nil {
		return fmt.Errorf("--out: %w", err)
	}

	unfinished, saved := filepath.Join(out, "unfinished.json"), false
	bar := startProgress(cmd, "", progressSteps, inPercent)
	results, err := study.Measure(cmd.Context(), settings, showStudyProgress(cmd, bar), func(r *study.Results) error {
		err := saveResults(unfinished, r)
		saved = saved || err == nil
		return err
	})
	bar.stop()
	if err != nil {
		if saved {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "The workloads that finished are in %s; --from makes their report.\n", unfinished)
		}
		return err
	}
	path := filepath.Join(out, "results.json")
	if err := saveResults(path, results); err != nil {
		return err
	}
	return errors.Join(os.Remove(unfinished), reportStudy(cmd, results, path, out))
}

func rebuildStudy(cmd *cobra.Command, path, out string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	var results study.Results
	if err := json.NewDecoder(transform.NewReader(file, unicode.BOMOverride(transform.Nop))).Decode(&results); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return reportStudy(cmd, &results, path, out)
}

// reportStudy writes the report on the results that are saved at path into out, and prints their summary.
func reportStudy(cmd *cobra.Command, results *study.Results, path, out string) error {
	for name, write := range results.Files() {
		var content bytes.Buffer
		if err := write(&content); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), content.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return printResult(cmd, results, func(w io.Writer) error {
		if err := results.WriteSummary(w); err != nil {
			return err
		}
		_, err := fmt.Fprintf(w, "\nReport:  %s\nResults: %s\n", filepath.Join(out, study.PageFile), path)
		return err
	})
}

// checkWritable makes dir and tries it, so that a long study does not end with nowhere to go.
func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// saveResults replaces path atomically, so that a study that is killed leaves whole results.
func saveResults(path string, results *study.Results) error {
	results.Machine.Sluice = buildVersion()
	text, err := json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", append(text, '\n'), 0o666); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

// showStudyProgress drives the bar, or without a terminal prints a line for each step.
func showStudyProgress(cmd *cobra.Command, bar *progressBar) func(study.Progress) {
	plain, printed := !isTerminal(cmd.ErrOrStderr()), 0
	return func(p study.Progress) {
		line := fmt.Sprintf("%-38s %7s left", p.Label, p.Left.Round(time.Second))
		bar.setLabel(line)
		bar.setFraction(p.Elapsed.Seconds() / (p.Elapsed + p.Left).Seconds())
		if plain && p.Step > printed {
			printed = p.Step
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "[%2d/%d] %s\n", p.Step, p.Steps, line)
		}
	}
}
