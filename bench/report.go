package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/perdura/perdura/bench/workload"
)

// row is one figure, with Perdura's targets against the best peer and against DBOS on SQLite, if it has them.
type row struct {
	name, title, format  string
	lowerIsBetter        bool
	target, sqliteTarget float64
}

var rows = []row{
	{workload.Burst, "1,000 runs of 10 steps, 64 clients (steps/s)", "%.0f", false, 10, 20},
	{name: workload.LongBurst, title: "20,000 such runs (steps/s)", format: "%.0f"},
	{workload.Chain, "one run of 1,000 steps (steps/s)", "%.0f", false, 1.8, 2},
	{workload.LongChain, "one run of 10,000 steps (steps/s)", "%.0f", false, 1.8, 2},
	{workload.Latency, "a 3-step run, start to result, p50 (ms)", "%.2f", true, 1.8, 2},
	{workload.Resume, "restart to the first new step after 5,000 (ms)", "%.0f", true, 2, 0},
	{name: burstMemory, title: "peak memory in the first workload (MB)", format: "%.0f"},
	{name: syncsPerStep, title: "sync calls a step, start-up included", format: "%.2f"},
}

const maxMegabytes = 64

// report takes DBOS on SQLite as the first of the peers.
func report(out io.Writer, perdura *contender, peers []*contender) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	all := append([]*contender{perdura}, peers...)
	for _, c := range all {
		fmt.Fprint(table, "\t", c.name)
	}
	for _, r := range rows {
		fmt.Fprint(table, "\n", r.title)
		for _, c := range all {
			cell := "-"
			if figure, measured := c.median(r.name); measured {
				cell = fmt.Sprintf(r.format, figure)
			}
			fmt.Fprint(table, "\t", cell)
		}
	}
	fmt.Fprint(table, "\n\n")
	if err := table.Flush(); err != nil {
		return err
	}

	for _, r := range rows {
		if r.target != 0 {
			r.judge(out, perdura, r.bestOf(perdura, peers), r.target)
		}
		if r.sqliteTarget != 0 {
			r.judge(out, perdura, peers[0], r.sqliteTarget)
		}
	}
	memory, _ := perdura.median(burstMemory)
	_, err := fmt.Fprintf(out, "peak memory: %.0f MB, target under %d: %s\n", memory, maxMegabytes, verdict(memory < maxMegabytes))
	return err
}

// judge prints how many times better Perdura is than a peer, and whether that meets a target.
func (r row) judge(out io.Writer, perdura, peer *contender, target float64) {
	own, _ := perdura.median(r.name)
	theirs, _ := peer.median(r.name)
	ratio, rounds := r.ratio(own, theirs), r.ratioByRound(perdura, peer)
	fmt.Fprintf(out, "%s: %.2fx %s (rounds from %.2f to %.2f), target %gx: %s\n",
		r.title, ratio, peer.name, slices.Min(rounds), slices.Max(rounds), target, verdict(ratio >= target))
}

// bestOf returns the peer against which Perdura does worst.
func (r row) bestOf(perdura *contender, peers []*contender) (best *contender) {
	own, _ := perdura.median(r.name)
	var lowest float64
	for _, peer := range peers {
		theirs, measured := peer.median(r.name)
		if ratio := r.ratio(own, theirs); measured && (best == nil || ratio < lowest) {
			lowest, best = ratio, peer
		}
	}
	return best
}

func (r row) ratioByRound(perdura, peer *contender) (ratios []float64) {
	for round, own := range perdura.figures[r.name] {
		ratios = append(ratios, r.ratio(own, peer.figures[r.name][round]))
	}
	return ratios
}

func (r row) ratio(own, theirs float64) float64 {
	if r.lowerIsBetter {
		return theirs / own
	}
	return own / theirs
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
