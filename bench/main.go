// Bench runs Perdura and its peers in turn on the same workloads, and prints medians and ratios.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/perdura/perdura/bench/workload"
)

var contenders = []*contender{
	{name: "perdura", program: "perdura"},
	// The long burst shows whether Perdura keeps up its rate. It would take the peers minutes in each round.
	{name: "dbos-sqlite", program: "dbos", skips: []string{workload.LongBurst}},
	{name: "dbos-postgres", program: "dbos", postgres: true, skips: []string{workload.LongBurst}},
	// These two take many minutes over the long chain, and resume only after a timeout, which is a setting and not a speed.
	{name: "go-workflows", program: "goworkflows", skips: []string{workload.LongBurst, workload.LongChain, workload.Resume}},
	{name: "temporal", program: "temporal", skips: []string{workload.LongBurst, workload.LongChain, workload.Resume}},
}

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 5, "how often to run each workload")
	with := flag.String("with", "", "more peers, separated by commas: dbos-postgres (at BENCH_POSTGRES_URL), go-workflows, temporal (on PATH)")
	flag.Parse()
	if err := compare(*rounds, strings.Fields(strings.ReplaceAll(*with, ",", " "))); err != nil {
		log.Fatal(err)
	}
}

func compare(rounds int, peers []string) error {
	chosen := slices.Clone(contenders[:2])
	for _, name := range peers {
		at := slices.IndexFunc(contenders[2:], func(c *contender) bool { return c.name == name })
		if at < 0 {
			return fmt.Errorf("there is no peer %q; see -help", name)
		}
		chosen = append(chosen, contenders[2+at])
	}

	// The stores go beside the checkout, as the system's temporary folder may be in memory.
	scratch, err := os.MkdirTemp(".", ".scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, c := range chosen {
		if err := c.build(scratch); err != nil {
			return err
		}
	}

	for round := range max(rounds, 1) {
		log.Printf("round %d of %d", round+1, rounds)
		for _, name := range []string{workload.Burst, workload.LongBurst, workload.Chain, workload.LongChain, workload.Latency, workload.Resume} {
			// Each round begins with another engine.
			for turn := range chosen {
				c := chosen[(round+turn)%len(chosen)]
				if err := c.measure(name); err != nil {
					return fmt.Errorf("%s, %s: %w", c.name, name, err)
				}
			}
		}
	}
	for _, c := range chosen[:2] {
		if err := c.countSyncs(); err != nil {
			log.Printf("the sync calls of %s were not counted: %v", c.name, err)
		}
	}
	return report(os.Stdout, chosen[0], chosen[1:])
}
