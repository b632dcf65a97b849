package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/perdura/perdura/internal/engine/run"
)

// changeKind is a set of the ways in which this process can change a run.
type changeKind uint8

const (
	headerChanged changeKind = 1 << iota
	journalGrew
	messageArrived
	streamGrew
)

// watchers notifies goroutines of this process when a run changes, so that they need not poll.
type watchers struct {
	mu    sync.RWMutex
	byRun map[string][]*subscription
	// journalWatchers counts those that want journalGrew. Every step sends that, and usually to nobody.
	journalWatchers atomic.Int64
}

type subscription struct {
	watchers *watchers
	runID    string
	wants    changeKind
	// signal has an element if something has happened since it was last received from.
	signal chan struct{}
	// latest is the header that was published last. Headers can be published out of order.
	latest atomic.Pointer[run.Header]
}

func (w *watchers) subscribe(runID string, wants changeKind) *subscription {
	s := &subscription{watchers: w, runID: runID, wants: wants, signal: make(chan struct{}, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun == nil {
		w.byRun = map[string][]*subscription{}
	}
	w.byRun[runID] = append(w.byRun[runID], s)
	if wants&journalGrew != 0 {
		w.journalWatchers.Add(1)
	}
	return s
}

// cancel must be called once.
func (s *subscription) cancel() {
	w := s.watchers
	if s.wants&journalGrew != 0 {
		w.journalWatchers.Add(-1)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byRun[s.runID] = slices.DeleteFunc(w.byRun[s.runID], func(other *subscription) bool { return other == s })
	if len(w.byRun[s.runID]) == 0 {
		delete(w.byRun, s.runID)
	}
}

func (w *watchers) notify(runID string, what changeKind) {
	if what != journalGrew || w.journalWatchers.Load() > 0 {
		w.each(runID, what, nil)
	}
}

// publish is like notify, and also passes on the header that was written, which saves the watchers a read.
// The header must not change afterwards.
func (w *watchers) publish(h *run.Header) { w.each(h.ID, headerChanged, h) }

func (w *watchers) each(runID string, what changeKind, h *run.Header) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	for _, s := range w.byRun[runID] {
		if s.wants&what == 0 {
			continue
		}
		if h != nil {
			s.latest.Store(h)
		}
		select {
		case s.signal <- struct{}{}:
		default:
		}
	}
}
