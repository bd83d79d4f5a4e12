package study

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/cmd/internal/report"
)

// Finding is one claim, judged by what the study measured.
type Finding struct {
	Claim    string  `json:"claim"`
	Verdict  Verdict `json:"verdict"`
	Measured string  `json:"measured"`
	Rule     string  `json:"rule,omitempty"`  // what counts as reproducing the claim
	Paper    string  `json:"paper,omitempty"` // the figures behind it
}

// Verdict says whether a paper's claim held.
type Verdict string

// The verdicts.
const (
	Reproduced    Verdict = "reproduced"
	NotReproduced Verdict = "not reproduced"
	NotInPaper    Verdict = "not in the paper"
)

// What counts as reproducing a claim. Another engine on another volume cannot
// be held to the paper's figures, only to effects too large to be noise.
const (
	// A 1 s limiter makes a read wait for the rest of its second, less the time
	// that the volume took to serve the burst: long, if the volume's window is short.
	worstReadFactor           = 5
	worstReadFactorLongWindow = 20

	worstLoadFactor = 2
	gainShare       = 0.5  // of the paper's gain
	closeShare      = 0.10 // the most that two shares may differ and be "about the same"
)

func (r *Results) judge() (findings []Finding) {
	if rs := r.Limiter; len(rs) > 0 {
		factor := float64(worstReadFactor)
		if p := r.Settings.Profile; p != nil && p.Window >= time.Second {
			factor = worstReadFactorLongWindow
		}
		findings = append(findings, judgeWorstRead(rs, factor), judgeWorstLoad(rs), judgeThroughput(rs), judgeLoadSpeed(rs), describePaced(rs))
	}
	if rs := r.Compression; len(rs) > 0 {
		findings = append(findings, judgeSpace(rs), judgeZSTDLoad(rs, r.Settings.Budget.BytesPerSec), judgeZSTDReads(rs))
	}
	if rs := r.Volumes; len(rs) > 0 {
		findings = append(findings, judgeVolumes(rs)...)
	}
	return findings
}

func verdict(held bool) Verdict {
	if held {
		return Reproduced
	}
	return NotReproduced
}

// lowerBy judges whether dual-20ms has a latency factor times lower than both rivals.
func lowerBy(claim string, factor float64, rivals [2]string, ours func(mode string) time.Duration, paper map[string]time.Duration) Finding {
	describe := func(latency func(string) time.Duration) (string, float64) {
		low, a, b := latency("dual-20ms"), latency(rivals[0]), latency(rivals[1])
		ratio := float64(min(a, b)) / float64(low)
		return fmt.Sprintf("%s with dual-20ms, %s with %s and %s with %s: a factor of %s.",
			report.Duration(low), report.Duration(a), rivals[0], report.Duration(b), rivals[1], report.Number(ratio)), ratio
	}
	measured, ratio := describe(ours)
	cited, _ := describe(func(mode string) time.Duration { return paper[mode] })
	return Finding{claim, verdict(ratio >= factor), measured, fmt.Sprintf("a factor of %v or more against both", factor), cited}
}

func judgeWorstRead(rs Runs, factor float64) Finding {
	return lowerBy("Refilling every 20 ms, not every second, cuts the worst read", factor, [2]string{"iops-1s", "dual-1s"},
		func(mode string) time.Duration { return rs.named(mode).readLatency(worstOf) }, paperWorstRead)
}

func judgeWorstLoad(rs Runs) Finding {
	return lowerBy("Limiting both budgets finely cuts the worst stall in Load", worstLoadFactor, [2]string{"none", "iops-1s"},
		func(mode string) time.Duration { return rs.named(mode).phase(loadName).Total.Max }, paperWorstLoad)
}

// gains judges whether a gain is a fair share of the paper's. The sentence has a verb for either.
func gains(claim, sentence string, ours, paper float64) Finding {
	return Finding{claim, verdict(ours >= gainShare*paper), fmt.Sprintf(sentence, change(ours)),
		change(gainShare*paper) + " or more", fmt.Sprintf(sentence, change(paper))}
}

func judgeThroughput(rs Runs) Finding {
	return gains("The limiter raises throughput on A to F", "%s with dual-20ms against none, on average.",
		rs.named("dual-20ms").speedup(rs.named("none"), letters...)-1, paperThroughput["dual-20ms"]-1)
}

func judgeLoadSpeed(rs Runs) Finding {
	return gains("The limiter speeds up Load", "%s with dual-20ms against none.",
		rs.named("dual-20ms").speedup(rs.named("none"), loadName)-1, paperLoadOpsPerSec["dual-20ms"]/paperLoadOpsPerSec["none"]-1)
}

func describePaced(rs Runs) Finding {
	paced, stepped := rs.named("paced"), rs.named("dual-20ms")
	return Finding{Claim: "Sluice's default, paced, against dual-20ms", Verdict: NotInPaper,
		Measured: fmt.Sprintf("Throughput %s on Load and %s on A to F. P99 of reads %s against %s, and the worst read %s against %s.",
			change(paced.speedup(stepped, loadName)-1), change(paced.speedup(stepped, letters...)-1),
			report.Duration(paced.readLatency(p99Of)), report.Duration(stepped.readLatency(p99Of)),
			report.Duration(paced.readLatency(worstOf)), report.Duration(stepped.readLatency(worstOf)))}
}

func judgeSpace(rs Runs) Finding {
	ours := each(dataSets, func(set string) float64 { return rs.on(set, "zstd").spaceSaved(rs.on(set, "lz4")) })
	paper := each(dataSets, func(set string) float64 {
		return 1 - (1-paperSpaceSaved["zstd"][set])/(1-paperSpaceSaved["lz4"][set])
	})
	near := slices.EqualFunc(ours, paper, func(a, b float64) bool { return math.Abs(a-b) <= closeShare })
	return Finding{"ZSTD stores less than LZ4", verdict(near), "Smaller by " + byDataSet(ours, percent) + ".",
		fmt.Sprintf("each within %v points of the paper's", 100*closeShare), "Smaller by " + byDataSet(paper, percent) + "."}
}

// zstdGains returns ZSTD's throughput above LZ4's on each data set.
func zstdGains(rs Runs, workload string) []float64 {
	return each(dataSets, func(set string) float64 { return rs.on(set, "zstd").speedup(rs.on(set, "lz4"), workload) - 1 })
}

func paperZSTDRange(workload string) string {
	gain := paperZSTDGain[workload]
	if gain.least == 0 {
		return "at most " + change(gain.most)
	}
	return change(gain.least) + " to " + change(gain.most)
}

// judgeZSTDLoad also says how far bandwidth was the limit, since only there can a smaller output be faster.
func judgeZSTDLoad(rs Runs, bytesPerSec int64) Finding {
	ours, least := zstdGains(rs, loadName), gainShare*paperZSTDGain[loadName].least
	used := each(dataSets, func(set string) float64 {
		return rs.on(set, "zstd").phase(loadName).bytesPerSec() / float64(bytesPerSec)
	})
	return Finding{"ZSTD loads faster than LZ4", verdict(slices.Min(ours) >= least),
		fmt.Sprintf("%s, while using %s to %s of the volume's bandwidth.", byDataSet(ours, change), percent(slices.Min(used)), percent(slices.Max(used))),
		change(least) + " or more on each", paperZSTDRange(loadName) + "."}
}

func judgeZSTDReads(rs Runs) Finding {
	a, c := zstdGains(rs, "A"), zstdGains(rs, "C")
	return Finding{"ZSTD costs A and C no throughput against LZ4", verdict(slices.Min(slices.Concat(a, c)) >= -closeShare/2),
		fmt.Sprintf("A: %s. C: %s.", byDataSet(a, change), byDataSet(c, change)),
		"none below " + change(-closeShare/2), fmt.Sprintf("A: %s. C: %s.", paperZSTDRange("A"), paperZSTDRange("C"))}
}

func judgeVolumes(rs Runs) []Finding {
	one, four := rs[0], rs[len(rs)-1]
	worst := func(r *Run) time.Duration {
		return slices.Max(each(volumesWorkloads, func(w string) time.Duration { return r.phase(w).Total.Max }))
	}
	latencyChange, wanted := float64(worst(four))/float64(worst(one))-1, -gainShare*paperVolumesLatencyCut
	return []Finding{
		gains("Four volumes carry more durable work than one with the same budget", "%s throughput.",
			four.speedup(one, volumesWorkloads...)-1, paperVolumesGain),
		{"Four volumes cut the worst latency", verdict(latencyChange <= wanted),
			fmt.Sprintf("%s: %s against %s.", change(latencyChange), report.Duration(worst(four)), report.Duration(worst(one))),
			change(wanted) + " or lower", change(-paperVolumesLatencyCut) + "."},
	}
}

func byDataSet(values []float64, format func(float64) string) string {
	var parts []string
	for i, v := range values {
		parts = append(parts, format(v)+" on "+dataSets[i])
	}
	return strings.Join(parts, ", ")
}

func percent(share float64) string {
	if math.IsNaN(share) {
		return "–"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

func change(share float64) string {
	if share >= 0 {
		return "+" + percent(share)
	}
	return percent(share)
}

func each[In, Out any](in []In, f func(In) Out) []Out {
	out := make([]Out, len(in))
	for i, v := range in {
		out[i] = f(v)
	}
	return out
}
