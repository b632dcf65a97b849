package ratelimit

import (
	"context"
	"time"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/stored"
)

const (
	// If a limit by the second spaces calls by maxBookedSpacing or less, the table is too slow to write each one. So one write
	// books the start times of all calls in the next bookingSpan, and each caller sleeps until its own.
	maxBookedSpacing = 25 * time.Millisecond
	// After a slow write, the booked calls all start at once. That keeps within the limit, as
	// bookingSpan is less than the margin of a run.Rate.
	bookingSpan = 90 * time.Millisecond

	// If calls are maxReservedInterval apart or less, the table can hardly write a ticket for each. So a caller that nobody waits
	// ahead of may reserve a start up to reservationSpan away. It has no ticket, and confirms the start bookingSpan before it.
	maxReservedInterval = 4 * time.Millisecond
	reservationSpan     = time.Second
)

// booksAhead reports whether calls are granted before their starts.
func (l Limit) booksAhead() bool {
	spacing := l.Spaced.Spacing()
	return spacing > 0 && spacing <= maxBookedSpacing
}

// after returns the time that is one call's share after another. Booked starts lie on a grid
// of the exact spacing, as rounding each gap up to a millisecond could halve the rate.
func (l Limit) after(at run.Instant, share time.Duration) run.Instant {
	if !l.booksAhead() || share > l.Spaced.Spacing() {
		return at.Add(share)
	}
	spacing := l.Spaced.ExactSpacing()
	return run.Deadline(at.Time().Truncate(spacing).Add(spacing))
}

// confirm waits until a reserved start is near, and reports whether it still holds. It does not if the limit has been changed
// or held meanwhile, or if the table was so slow that the start has passed: the late calls together could exceed the limit.
func (l *Limiter) confirm(ctx context.Context, name string, start turn) (bool, error) {
	if err := l.sleepUntil(ctx, start.At.Add(-bookingSpan)); err != nil {
		return false, err
	}
	doc, err := stored.Read[queue](ctx, l.table, queueKey(name))
	if err != nil {
		return false, err
	}
	return doc.Value.Round == start.Round && max(doc.Value.Held, run.At(l.now())) <= start.At, nil
}

func (l *Limiter) sleepUntil(ctx context.Context, at run.Instant) error {
	if early := at.Sub(run.At(l.now())); early > 0 {
		return backoff.Sleep(ctx, early)
	}
	return nil
}
