// Package workload is the work that every engine is given. Each engine is a program
// of its own, so that its memory and its SQLite settings are its own too.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Engine runs a workflow that calls Step for each index below steps, in turn, and returns their number.
// One that has started a server is also an io.Closer.
type Engine interface {
	Run(ctx context.Context, id string, steps int) (int, error)
}

// The workloads, as an engine's program takes them in its first argument.
const (
	Burst     = "burst"
	LongBurst = "long-burst"
	Chain     = "chain"
	LongChain = "long-chain"
	Latency   = "latency"
	// Crash dies in mid-run, and Resume is the next start on the same folder.
	Crash  = "crash"
	Resume = "resume"
)

// The sizes of the workloads.
const (
	burstRuns, burstSteps, burstClients = 1000, 10, 64
	longBurstRuns                       = 20_000
	ChainSteps, longChainSteps          = 1000, 10_000
	latencyRuns, latencySteps           = 200, 3
	crashAfter                          = 5000
)

var (
	result = strings.Repeat("0123456789", 10)
	// name is the workload of this process.
	name  string
	calls atomic.Int64
)

// Step is the body of every step. It does nothing, and returns 100 bytes.
func Step(index int) string {
	calls.Add(1)
	switch {
	case name == Crash && index == crashAfter:
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		select {}
	case name == Resume && index < crashAfter:
		log.Fatalf("step %d had finished, and ran again", index)
	case name == Resume:
		fmt.Println(time.Now().UnixNano())
		os.Exit(0)
	}
	return result
}

// Main opens an engine on the folder in the second argument, runs a workload and prints its one figure:
// steps a second, the median latency in milliseconds, or the Unix time in nanoseconds of the first new step.
func Main(open func(ctx context.Context, folder string) (Engine, error)) {
	if len(os.Args) != 3 {
		log.Fatal("usage: ENGINE WORKLOAD FOLDER")
	}
	name = os.Args[1]
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	engine, err := open(ctx, os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	figure, err := measure(ctx, engine)
	if server, ok := engine.(io.Closer); ok {
		err = errors.Join(err, server.Close())
	}
	cancel()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(figure)
}

func measure(ctx context.Context, engine Engine) (float64, error) {
	switch name {
	case Burst:
		return throughput(ctx, engine, burstRuns, burstSteps, burstClients)
	case LongBurst:
		return throughput(ctx, engine, longBurstRuns, burstSteps, burstClients)
	case Chain:
		return throughput(ctx, engine, 1, ChainSteps, 1)
	case LongChain, Crash:
		return throughput(ctx, engine, 1, longChainSteps, 1)
	case Latency:
		return latency(ctx, engine)
	case Resume:
		<-ctx.Done()
		return 0, ctx.Err()
	default:
		return 0, fmt.Errorf("no workload %q", name)
	}
}

// throughput runs closed-loop clients, and checks that every step was called once.
func throughput(ctx context.Context, engine Engine, runs, steps, clients int) (float64, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	began := time.Now()
	for i := range runs {
		group.Go(func() error { return runOnce(ctx, engine, i, steps) })
	}
	err := group.Wait()
	took := time.Since(began)
	if err == nil && calls.Load() != int64(runs*steps) {
		err = fmt.Errorf("%d steps were called, want %d", calls.Load(), runs*steps)
	}
	return float64(runs*steps) / took.Seconds(), err
}

func latency(ctx context.Context, engine Engine) (float64, error) {
	times := make([]time.Duration, latencyRuns)
	for i := range times {
		began := time.Now()
		if err := runOnce(ctx, engine, i, latencySteps); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000, nil
}

func runOnce(ctx context.Context, engine Engine, number, steps int) error {
	done, err := engine.Run(ctx, fmt.Sprintf("run-%d-%06d", os.Getpid(), number), steps)
	if err == nil && done != steps {
		err = fmt.Errorf("a run of %d steps returned %d", steps, done)
	}
	return err
}
