package engine

import (
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/perdura/perdura/internal/engine/execution"
	"github.com/perdura/perdura/internal/engine/run"
)

// Replay makes a loop that waits at every turn quadratic. So a worker keeps the long runs
// that it released, with their goroutines parked, and goes on from there if it is the
// next to claim them. Nothing depends on it: a run that is not kept is replayed.
const (
	// Shorter journals are replayed about as quickly as they are resumed.
	minWarmRecords = 64
	// Warm runs take at most maxWarmBytes, and a quarter of the memory budget.
	maxWarmBytes = 256 << 20
	// These estimate what a run takes beside the bytes of its journal.
	warmRunBytes    = 32 << 10
	warmRecordBytes = 256
)

// parked is an execution that is idle at a wait.
type parked struct {
	execution  *execution.Execution
	definition *Definition
}

func (p *parked) close() {
	if p.execution != nil {
		p.execution.Close(stopGrace)
	}
	*p = parked{}
}

type warmRun struct {
	journal *journal
	parked
	bytes int64
}

// warmRuns holds the runs that are kept.
type warmRuns struct {
	mu   sync.Mutex
	runs []*warmRun
	// positions has the index in runs of each incarnation.
	positions map[string]int
	bytes     int64
	random    rand.PCG
}

// take removes and returns what is kept of a run, or nil.
func (w *warmRuns) take(incarnation string) *warmRun {
	w.mu.Lock()
	defer w.mu.Unlock()
	if position, kept := w.positions[incarnation]; kept {
		return w.remove(position)
	}
	return nil
}

func (w *warmRuns) remove(position int) *warmRun {
	removed, last := w.runs[position], len(w.runs)-1
	w.runs[position] = w.runs[last]
	w.positions[w.runs[position].journal.incarnation] = position
	w.runs = slices.Delete(w.runs, last, last+1)
	delete(w.positions, removed.journal.incarnation)
	w.bytes -= removed.bytes
	return removed
}

// add keeps a run, in place of an earlier pass of it.
func (w *warmRuns) add(added *warmRun) {
	w.mu.Lock()
	if position, kept := w.positions[added.journal.incarnation]; kept {
		defer w.remove(position).close()
	}
	defer w.mu.Unlock()
	if w.positions == nil {
		w.positions = map[string]int{}
	}
	w.positions[added.journal.incarnation] = len(w.runs)
	w.runs, w.bytes = append(w.runs, added), w.bytes+added.bytes
}

// trim lets go of runs until the rest are within both bounds. It picks them at random: runs that
// take turns come back oldest first, so dropping the oldest would make every one of them replay.
func (w *warmRuns) trim(maxRuns int, maxBytes int64) {
	var dropped []*warmRun
	w.mu.Lock()
	for len(w.runs) > maxRuns || w.bytes > maxBytes {
		dropped = append(dropped, w.remove(rand.New(&w.random).IntN(len(w.runs))))
	}
	w.mu.Unlock()

	for _, r := range dropped {
		r.close()
	}
}

// shedWarmRuns lets go of all warm runs if memory is short. They may hold values that their journals do not show.
func (e *Engine) shedWarmRuns() {
	if e.isDraining() || e.config.Memory.HeapIsFull() {
		e.warm.trim(0, 0)
	}
}

// resumeWarm gives a session what this process has kept of its run. If another
// claim came between, the history is still good as the start of the journal.
func (s *session) resumeWarm(claimed *run.Header) {
	kept := s.engine.warm.take(claimed.Incarnation)
	if kept == nil {
		return
	}
	if kept.journal.epoch >= claimed.Epoch {
		// A later claim in this process has already released the run. Reading the journal will stop this one.
		kept.close()
		return
	}
	if kept.journal.segment != claimed.Segment.Number {
		kept.close()
		return
	}
	s.journal, s.parked = kept.journal, kept.parked
	s.loaded = claimed.Epoch == kept.journal.epoch+1 && !claimed.Unfenced
	s.journal.epoch = claimed.Epoch
	if !s.loaded {
		s.parked.close()
	}
}

func (s *session) worthKeeping(result ending) bool {
	long := s.journal.history.Records >= minWarmRecords
	return s.engine.config.WarmRuns > 0 && long && result.status == run.Waiting && !s.rollingBack
}

// keepWarm keeps the parked pass for the next claim. It is called after a successful release.
func (s *session) keepWarm() {
	if s.parked.execution == nil {
		return
	}
	e, past := s.engine, s.journal.history
	bytes := int64(warmRunBytes + past.Bytes + past.Records*warmRecordBytes)
	room := min(maxWarmBytes, e.config.Memory.Capacity()/4)
	if bytes > room {
		return
	}
	e.warm.add(&warmRun{journal: s.journal, parked: s.parked, bytes: bytes})
	s.parked = parked{}
	e.warm.trim(e.config.WarmRuns, room)
	e.shedWarmRuns()
}

// revisesHistory reports whether a message changes what a parked execution has already relied on.
func revisesHistory(message run.Message) bool {
	return message.Kind != run.MessageEvent && message.Kind != run.MessageChildEnded
}
