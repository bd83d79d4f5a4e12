package study

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/cmd/internal/report"
	"github.com/sluice/sluice/ycsb"
)

// Page returns the report.
func (r *Results) Page() report.Page {
	sections := []report.Section{r.findingsSection()}
	if len(r.Limiter) > 0 {
		sections = append(sections, limiterSection(r.Limiter))
	}
	if len(r.Compression) > 0 {
		sections = append(sections, compressionSection(r.Compression))
	}
	if len(r.Volumes) > 0 {
		sections = append(sections, volumesSection(r.Volumes))
	}
	return report.Page{
		Title:    "Sluice: a key-value store within a cloud volume's budget",
		Lead:     strings.TrimSpace(r.warning()+" "+r.lead()) + " Figures on a tinted ground are quoted from the papers; all others come from this run.",
		Sections: append(sections, r.timelineSection(), r.settingsSection()),
	}
}

func (r *Results) findingsSection() report.Section {
	tones := map[Verdict]report.Tone{Reproduced: report.Good, NotReproduced: report.Bad}
	findings := each(r.Findings, func(f Finding) report.Finding {
		shown := report.Finding{Claim: f.Claim, Verdict: string(f.Verdict), Tone: tones[f.Verdict], Measured: f.Measured}
		if f.Verdict != NotInPaper {
			shown.Measured += " To reproduce: " + f.Rule + "."
			shown.Cited = "Paper: " + f.Paper
		}
		return shown
	})
	caveat := "Each figure is from a single run. The papers measured other engines on real cloud volumes, so compare effects, not absolute figures."
	if r.Settings.Profile != nil {
		caveat += " The emulated volume delays a request over budget but loses no capacity by it: here a limiter can improve latency, and hardly throughput."
	}
	return report.Section{Title: "Findings", Blocks: []report.Block{report.Text(caveat), report.Findings(findings)}}
}

func (r *Results) settingsTables() (settings, machine report.Table) {
	s, m := r.Settings, r.Machine
	settings = report.Table{Title: "Settings", Rows: [][]string{
		{"Volume", s.volume()},
		{"Limiter's budget", s.Budget.String()},
		{"Records", fmt.Sprintf("%s, of a %d-byte key and a %d-byte value", humanize.Comma(s.Records), ycsb.KeyBytes, ycsb.DefaultValueBytes)},
		{"Each workload", s.length()},
		{"Memory", humanize.Bytes(uint64(s.MemoryBytes())) + " for caches, memtables and indexes together"},
		{"Threads", fmt.Sprint(s.Threads)},
		{"Seed", fmt.Sprint(s.Seed)},
		{"I/O", r.access()},
	}}
	if p := s.Profile; p != nil {
		settings.Rows = append(settings.Rows, []string{"Emulation", fmt.Sprintf("budgets granted every %s; a read takes %s and a write %s",
			report.Duration(p.Window), report.Duration(p.ReadLatency), report.Duration(p.WriteLatency))})
	}
	machine = report.Table{Title: "Machine", Rows: [][]string{
		{"Started", r.Started.UTC().Format("2006-01-02 15:04 MST")},
		{"Took", r.Elapsed.Round(time.Second).String()},
		{"Sluice", m.Sluice},
		{"Platform", m.Platform + ", " + m.Go},
		{"Cores", strings.TrimSuffix(fmt.Sprintf("%d, %s", m.Cores, m.Processor), ", ")},
	}}
	if m.MemoryBytes > 0 {
		machine.Rows = append(machine.Rows, []string{"Memory", humanize.IBytes(m.MemoryBytes)})
	}
	return settings, machine
}

func (r *Results) settingsSection() report.Section {
	settings, machine := r.settingsTables()
	sources := report.Table{Title: "Sources", Rows: [][]string{
		{"Limiter and compression", fmt.Sprintf("“Black-Box Performance Evaluation of Elastic Block Storage: Contract, Rate-Limiting Model, and Software Exploration”. "+
			"RocksDB on an Alibaba ESSD PL0 volume, with %s records, %s requests a workload and a %s cache.",
			humanize.Comma(PaperRecords), humanize.Comma(PaperOperations), humanize.Bytes(paperCacheBytes))},
		{"Volumes", "“Invisible Yet Dominant: Big Stalls of Kernel I/O Mechanisms in Cloud OLTP Databases”. PostgreSQL, with buffered I/O."},
	}}
	return report.Section{Title: "Settings", Blocks: []report.Block{report.Row{settings, machine}, report.Cited{Source: "Papers", Block: sources}}}
}

func (s Settings) length() string {
	var limits []string
	if s.Operations > 0 {
		limits = append(limits, humanize.Comma(s.Operations)+" operations")
	}
	if s.Duration > 0 {
		limits = append(limits, s.Duration.String())
	}
	return strings.Join(limits, " or at most ") + "; Load runs until every record is durable"
}

func (r *Results) access() string {
	switch {
	case r.Settings.Buffered && r.Settings.Profile != nil:
		return "buffered; the emulated volume bills each call, even one that the page cache serves"
	case r.Settings.Buffered:
		return "buffered; the limiter sees the engine's calls, not the kernel's write-back"
	case r.DirectIO:
		return "direct"
	}
	return "through the page cache, because the file system refused direct I/O"
}
