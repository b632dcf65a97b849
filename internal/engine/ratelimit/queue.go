package ratelimit

import (
	"slices"
	"time"

	"github.com/perdura/perdura/internal/engine/run"
)

const (
	// countSpan is a minute, and a second for a call to reach its provider.
	countSpan = 61 * time.Second
	// planSpan is longer, so that the queue catches up after callers that come late.
	planSpan = 63 * time.Second
	// maxOverdue is how long a caller whose turn has come waits for room in the minute, before it queues again.
	maxOverdue = 10 * time.Second
	// If turns are maxBurstInterval apart or less, the table is too slow to write each one. So the callers of the next burstSpan
	// go together, if the minute has room and the limit is not by the second.
	maxBurstInterval = 50 * time.Millisecond
	burstSpan        = 100 * time.Millisecond
)

// queue is the stored state of one name.
//
// Callers get turns in order of arrival (but see fair.go), evenly spaced, so each wakes once and alone. Callers may come
// late and together. So when a turn has come, the calls really made decide whether the caller goes at once.
type queue struct {
	Limit Limit `cbor:"1,keyasint,omitzero"`
	// Held is when the provider takes calls again.
	Held run.Instant `cbor:"2,keyasint,omitzero"`
	// Round is raised to invalidate all turns.
	Round int `cbor:"3,keyasint,omitzero"`
	// Tail is the earliest turn that a newcomer can get.
	Tail    run.Instant `cbor:"4,keyasint,omitzero"`
	Planned window      `cbor:"5,keyasint,omitzero"`
	Made    window      `cbor:"6,keyasint,omitzero"`
	// NextStart is the earliest start that can be given to a caller whose turn has come.
	NextStart run.Instant `cbor:"7,keyasint,omitzero"`
	// Quiet is half an interval after the last call, or the limit's spacing if that is more. No call starts before it.
	Quiet    run.Instant `cbor:"8,keyasint,omitzero"`
	LastCall run.Instant `cbor:"80,keyasint,omitzero"`
	// Groups has the earliest next turn of each group that has had one lately.
	Groups map[run.FairnessKey]run.Instant `cbor:"70,keyasint,omitempty"`
	// Delay is the total time by which overtaking callers have delayed the line.
	Delay time.Duration `cbor:"71,keyasint,omitzero"`
}

// turn is a caller's place in a queue.
type turn struct {
	At    run.Instant `cbor:"1,keyasint"`
	Round int         `cbor:"2,keyasint"`
	// Start says that the caller's turn has come, and that At is the start that it was given.
	Start bool `cbor:"3,keyasint,omitzero"`
	// Overtakes says that the turn is beside the line. Delay is the queue's when At was set.
	Overtakes bool          `cbor:"70,keyasint,omitzero"`
	Delay     time.Duration `cbor:"71,keyasint,omitzero"`
}

// restart invalidates all turns.
func (q *queue) restart() {
	q.Round++
	q.Tail, q.NextStart, q.Planned, q.Groups = 0, 0, slices.Clone(q.Made), nil
	q.Quiet = q.LastCall.Add(q.Limit.Spaced.Spacing())
}

// truncate forgets the turns from a given time on, which nobody holds.
func (q *queue) truncate(from run.Instant) {
	q.Tail, q.NextStart = min(q.Tail, from), min(q.NextStart, from)
	for name, next := range q.Groups {
		q.Groups[name] = min(next, from)
	}
	q.Planned = slices.DeleteFunc(q.Planned, func(s second) bool { return s.End >= from })
}

// abandoned reports whether turns have been passing unused for a long time.
func (q *queue) abandoned(now run.Instant) bool {
	longTime := 3 * max(planSpan, q.Limit.Spaced.Spacing())
	return q.Tail > now && len(q.Made) > 0 && now.Sub(max(q.Made[len(q.Made)-1].End, q.Held)) > longTime
}

// join gives a caller the last turn.
func (q *queue) join(now run.Instant, tokens int) turn {
	from := q.opening(max(now, q.Tail), tokens)
	at := q.Planned.opening(from, planSpan, q.Limit, tokens)
	q.Planned = q.Planned.add(at, planSpan, 1, tokens)
	q.Tail = q.Limit.after(at, q.Limit.share(planSpan, tokens))
	return turn{At: at, Round: q.Round, Delay: q.Delay}
}

// opening returns the first time, from a given one, at which the calls made leave room for another.
func (q *queue) opening(from run.Instant, tokens int) run.Instant {
	return q.Made.opening(max(from, q.Held), countSpan, q.Limit, tokens)
}

// ask counts a call if it may be made now, or at a start that it books and returns. Otherwise it returns the caller's turn.
// If the turn is not later, the caller keeps it and asks again at Quiet. Had is the turn that the caller was given before, or nil.
func (q *queue) ask(now run.Instant, had *turn, r *request) (next turn, granted bool) {
	group, tokens := r.caller.Group, r.tokens
	if q.abandoned(now) {
		q.restart()
	}
	opens := q.opening(now, tokens)
	if had != nil {
		had = new(q.delayed(*had))
	}
	if had == nil || had.Round != q.Round || (had.At <= now && (q.Held > now || opens.Sub(now) > maxOverdue)) {
		next = q.place(now, group, tokens)
	} else {
		next = *had
	}

	interval, spacing := q.Limit.share(time.Minute, tokens), q.Limit.Spaced.Spacing()
	if next.Start && !q.Limit.booksAhead() && max(next.At, opens) <= now && now < q.Quiet && q.Quiet < next.At.Add(spacing) {
		// The call before was a little late. Sending this caller to the back would waste its turn.
		return next, false
	}
	soon := now
	switch {
	case interval > maxBurstInterval || opens > now:
	case interval <= maxReservedInterval && q.Limit.Tokens == 0 && next.At <= q.NextStart && !r.lostStart:
		// No turn is left between the starts that have been given out and the caller's.
		// Under a limit on tokens, the small calls' reservations could keep a large call out for good.
		soon = now.Add(reservationSpan)
	case spacing == 0:
		soon = now.Add(burstSpan)
	case q.Limit.booksAhead():
		soon = now.Add(bookingSpan)
	}
	if next.At <= soon && (!next.Start || max(opens, q.Quiet) > soon) {
		if next.Overtakes {
			q.delayLine(q.Limit.share(planSpan, tokens))
		}
		next = turn{At: max(opens, q.NextStart, q.Quiet), Round: q.Round, Start: true}
		q.NextStart = q.Limit.after(next.At, interval)
		q.Tail = max(q.Tail, q.NextStart)
	}
	if next.At > soon {
		return next, false
	}
	start := now
	if q.Limit.booksAhead() {
		start = max(now, q.Quiet)
	} else if next.At > now.Add(burstSpan) {
		start = next.At
	}
	// The call counts from its start, but the window forgets nothing that still counts now.
	q.Made = q.Made.add(start, countSpan+start.Sub(now), 1, tokens)
	q.NextStart = max(q.NextStart, q.Limit.after(start, interval))
	q.Quiet, q.LastCall = q.Limit.after(start, max(interval/2, spacing)), start
	return turn{At: start, Round: q.Round}, true
}
