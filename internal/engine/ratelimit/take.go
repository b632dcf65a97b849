package ratelimit

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// request is one caller's request for a turn, and the answer.
type request struct {
	name   string
	caller Caller
	tokens int
	// limit, unless it is nil, replaces the stored one first.
	limit *Limit
	// lostStart says that a start reserved for the request was not confirmed. It gets no other, so a slow table cannot starve it.
	lostStart bool

	// wait is zero if the call is granted. It may then begin at start, which was lead away when it was planned.
	wait, lead time.Duration
	start      turn
}

// takeTurn asks a queue with the given limit for a turn, and returns what Wait does.
func (l *Limiter) takeTurn(ctx context.Context, limit Limit, r *request) (time.Duration, error) {
	ask := l.askTogether
	if limit.Spaced.Spacing() > 0 && !limit.booksAhead() {
		ask = l.askAlone
	}
	if err := ask(ctx, r); err != nil || r.wait > 0 || r.lead == 0 {
		return r.wait, err
	}
	if r.lead > bookingSpan {
		holds, err := l.confirm(ctx, r.name, r.start)
		if err != nil {
			return 0, err
		}
		if !holds {
			r.lostStart = true
			return l.takeTurn(ctx, limit, r)
		}
	}
	return 0, l.sleepUntil(ctx, r.start.At)
}

// askAlone makes callers write one at a time. Their calls are widely spaced, so a shared write could grant only the first.
func (l *Limiter) askAlone(ctx context.Context, r *request) error {
	unlock, err := l.writers.Lock(ctx, r.name)
	if err != nil {
		return err
	}
	defer unlock()

	return l.update(ctx, r.name, func(q *queue) ([]table.Write, error) {
		held, err := stored.Read[*turn](ctx, l.table, ticketKey(r.name, r.caller))
		if err != nil {
			return nil, err
		}
		return l.planTurn(q, *held, r)
	})
}

// askTogether is for callers that can share a write.
// If a try lands and its reply is lost, the call may be counted twice, which keeps within the limit.
func (l *Limiter) askTogether(ctx context.Context, r *request) error {
	try := func() error {
		held, err := stored.Read[*turn](ctx, l.table, ticketKey(r.name, r.caller))
		if err != nil {
			return err
		}
		return l.updateCombined(ctx, r.name, func(q *queue) ([]table.Write, error) { return l.planTurn(q, *held, r) })
	}
	var contention stored.Contention
	for {
		if err := stored.Retry(ctx, stored.FewTries, try); !stored.Conflicted(err) {
			return err
		}
		if err := contention.Wait(ctx); err != nil {
			return err
		}
	}
}

// planTurn asks a queue for a turn, and notes the answer in the request. It returns the writes to the caller's ticket.
func (l *Limiter) planTurn(q *queue, held ticket, r *request) ([]table.Write, error) {
	if r.limit != nil && *r.limit != q.Limit {
		q.Limit = *r.limit
		q.restart()
	}
	now := run.At(l.now())
	next, granted := q.ask(now, held.Value, r)
	switch r.wait = next.At.Sub(now); {
	case granted:
		r.wait, r.lead, r.start = 0, r.wait, next
	case r.wait <= 0:
		r.wait = q.Quiet.Sub(now)
	case r.wait > maxWait:
		r.wait = maxWait - backoff.Random(maxWait/2)
	}
	switch {
	case granted && held.Exists():
		return []table.Write{held.Delete()}, nil
	case granted:
		return nil, nil
	case held.Exists() && *held.Value == next:
		return nil, stored.ErrUnchanged
	}
	return []table.Write{putTicket(&held, next)}, nil
}
