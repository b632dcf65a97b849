package execution

import (
	"runtime"
	"strings"
	"sync"

	"github.com/perdura/perdura/internal/engine/run"
)

// A place is where an operation is called from, as the stack shows it.
//
// Operations suspend a run by runtime.Goexit. On a goroutine that the user started, that would leave the workflow function
// blocked, or give it zero values. In a deferred call, it would swallow a panic.
type place uint8

const (
	elsewhere place = iota
	onBranch
	inStep
	inDefer
)

var fixes = map[place]string{
	elsewhere: "on a goroutine of the workflow's own; use workflow.Parallel or workflow.Map",
	inStep:    "inside a step; steps do not nest, so call it from the workflow function",
	inDefer:   "in a defer, which runs at every suspension; use workflow.StepWithRollback, or call it before returning",
	onBranch:  "with the Context of another branch; use the Context that the branch's function receives",
}

// enter begins an operation, and must be followed by leave unless it returns an error.
// A call from the wrong place pauses the run.
func (b *Branch) enter(name string) error {
	place := callerPlace()
	if place == onBranch && b.inCall.CompareAndSwap(false, true) {
		return nil
	}
	if place == inStep {
		b.misusedInStep.Store(true)
	}
	err := pause(run.ReasonMisuse, "%q was called %s", run.Cut(name, run.MaxStepNameBytes), fixes[place])
	b.x.Halt(err)
	return err
}

func (b *Branch) leave() {
	b.inCall.Store(false)
}

func callerPlace() place {
	var buffer [32]uintptr
	for skip := 3; ; skip += len(buffer) {
		frames := buffer[:runtime.Callers(skip, buffer[:])]
		for _, pc := range frames {
			if place := framePlace(pc); place != elsewhere {
				return place
			}
		}
		if len(frames) < len(buffer) {
			return elsewhere
		}
	}
}

// framePlaces remembers each return address, as naming a function is slow.
var framePlaces sync.Map

func framePlace(pc uintptr) place {
	if found, known := framePlaces.Load(pc); known {
		return found.(place)
	}

	found := elsewhere
	frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
	switch name := frame.Function; {
	case strings.HasSuffix(name, "/internal/engine/execution.(*Branch).main"):
		found = onBranch
	case strings.HasSuffix(name, "/internal/engine/execution.(*Attempt).main"):
		found = inStep
	case name == "runtime.Goexit", name == "runtime.gopanic", name == "runtime.deferreturn":
		found = inDefer
	}
	framePlaces.Store(pc, found)
	return found
}
