// Package ratelimit keeps named limits on calls to a provider, which hold across all runs and workers.
package ratelimit

import (
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/perdura/perdura/internal/base/backoff"
	"github.com/perdura/perdura/internal/base/keylock"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/expiry"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

const (
	// MaxHold is the longest that one refusal holds back other callers.
	MaxHold = time.Minute
	// maxWait makes a caller far back in a queue look again, in case its limit has been raised.
	maxWait = 10 * time.Minute
	// keep is how long an item stays after it was last of use.
	keep = time.Hour

	maxNameBytes = 512
)

// Limit is the most requests and tokens in any minute. Zero means any number.
type Limit struct {
	Requests int `cbor:"1,keyasint,omitzero"`
	Tokens   int `cbor:"2,keyasint,omitzero"`
	// Spaced also keeps a least time between any two requests, as for a limit by the second.
	Spaced run.Rate `cbor:"80,keyasint,omitzero"`
}

// PerSecond returns the Limit.Spaced that allows a number of requests in any second. Zero means any number.
func PerSecond(requests int) run.Rate {
	if requests == 0 {
		return run.Rate{}
	}
	return run.Rate{Count: requests, Per: time.Second}
}

func (l Limit) exceededBy(requests, tokens int) bool {
	return (l.Requests > 0 && requests > l.Requests) || (l.Tokens > 0 && tokens > l.Tokens)
}

// share returns the part of a span that one call takes at an even pace.
func (l Limit) share(span time.Duration, tokens int) time.Duration {
	var part float64
	if l.Requests > 0 {
		part = 1 / float64(l.Requests)
	}
	if l.Tokens > 0 {
		part = max(part, float64(tokens)/float64(l.Tokens))
	}
	return max(time.Duration(min(part, 1)*float64(span)), l.Spaced.Spacing())
}

// Limiter is safe for concurrent use. Wait, Count and Hold do nothing on a nil Limiter.
type Limiter struct {
	table *stored.Combiner
	now   func() time.Time
	// writers has a lock for each name whose calls are spaced.
	writers keylock.Locks
}

// NewLimiter returns the limits in a table.
func NewLimiter(t table.Table, now func() time.Time) *Limiter {
	return &Limiter{table: stored.NewCombiner(t), now: now}
}

const partition = "rate"

func queueKey(name string) table.Key {
	if isThrottle(name) {
		return table.Key{Partition: name, Sort: partition}
	}
	return table.Key{Partition: partition, Sort: name}
}

// CheckName accepts whatever a model may be called, such as a path or an ARN.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) {
		return run.Refuse(run.ErrInvalid, "the name of a limit or model must be 1 to %d bytes of text", maxNameBytes)
	}
	if isThrottle(name) {
		return run.Refuse(run.ErrInvalid, "names that start with %q are Perdura's own", throttlePrefix)
	}
	return nil
}

// Set replaces the limits that it is given, unless one is invalid. The zero Limit removes one.
func (l *Limiter) Set(ctx context.Context, limits map[string]Limit) error {
	for name, limit := range limits {
		if err := CheckName(name); err != nil {
			return err
		}
		if limit.Requests < 0 || limit.Tokens < 0 || limit.Spaced.Count < 0 {
			return run.Refuse(run.ErrInvalid, "the limit %q cannot be negative", name)
		}
		if limit.Spaced.Count > run.MaxPerSecond {
			return run.Refuse(run.ErrInvalid, "the limit %q can allow at most %d requests a second", name, run.MaxPerSecond)
		}
	}
	for name, limit := range limits {
		if err := l.set(ctx, name, limit); err != nil {
			return err
		}
	}
	return nil
}

func (l *Limiter) set(ctx context.Context, name string, limit Limit) error {
	return l.update(ctx, name, func(q *queue) ([]table.Write, error) {
		if q.Limit == limit {
			return nil, stored.ErrUnchanged
		}
		q.Limit = limit
		q.restart()
		return nil, nil
	})
}

// List returns the limits by name.
func (l *Limiter) List(ctx context.Context) (map[string]Limit, error) {
	limits := map[string]Limit{}
	for doc, err := range stored.ReadAll[queue](ctx, l.table, table.Range{Partition: partition}) {
		if err != nil {
			return nil, err
		}
		if doc.Value.Limit != (Limit{}) {
			limits[doc.Key.Sort] = doc.Value.Limit
		}
	}
	return limits, nil
}

// Has reports whether a name has a limit. A nil Limiter has none.
func (l *Limiter) Has(ctx context.Context, name string) (bool, error) {
	if l == nil {
		return false, nil
	}
	doc, err := stored.Read[queue](ctx, l.table, queueKey(name))
	if err != nil {
		return false, err
	}
	return doc.Value.Limit != (Limit{}), nil
}

// Wait counts one call and returns zero, or returns how long to wait before asking again.
// A caller that asks again keeps its turn. Under a high limit, Wait itself may wait for up to a second.
func (l *Limiter) Wait(ctx context.Context, name string, caller Caller, tokens int) (time.Duration, error) {
	if l == nil {
		return 0, nil
	}
	seen, err := stored.Read[queue](ctx, l.table, queueKey(name))
	if err != nil {
		return 0, err
	}
	if seen.Value.Limit == (Limit{}) {
		// Without a limit there are no turns, so jitter spreads the callers out.
		if held := seen.Value.Held.Sub(run.At(l.now())); held > 0 {
			return held + backoff.Random(held/2+time.Second), nil
		}
		return 0, nil
	}
	return l.takeTurn(ctx, seen.Value.Limit, &request{name: name, caller: caller, tokens: tokens})
}

// Count adds tokens that a call used beyond those that it asked for.
func (l *Limiter) Count(ctx context.Context, name string, tokens int) error {
	if l == nil || tokens <= 0 {
		return nil
	}
	add := func(q *queue) ([]table.Write, error) {
		if q.Limit.Tokens == 0 {
			return nil, stored.ErrUnchanged
		}
		q.Made = q.Made.add(run.At(l.now()), countSpan, 0, tokens)
		return nil, nil
	}
	return stored.Retry(ctx, stored.FewTries, func() error { return l.updateCombined(ctx, name, add) })
}

// Hold makes every caller of a name wait, for at most MaxHold, whether or not the name has a limit.
func (l *Limiter) Hold(ctx context.Context, name string, d time.Duration) error {
	if l == nil {
		return nil
	}
	until := run.At(l.now().Add(min(d, MaxHold)))
	return l.update(ctx, name, func(q *queue) ([]table.Write, error) {
		if q.Held >= until {
			return nil, stored.ErrUnchanged
		}
		q.Held = until
		return nil, nil
	})
}

// update changes a name's queue.
func (l *Limiter) update(ctx context.Context, name string, change func(*queue) ([]table.Write, error)) error {
	_, err := stored.Update(ctx, l.table, queueKey(name), l.withExpiry(name, change))
	return err
}

// updateCombined is one try of update for a change that every call makes. The change must not use the table.
func (l *Limiter) updateCombined(ctx context.Context, name string, change func(*queue) ([]table.Write, error)) error {
	seen, err := stored.Read[queue](ctx, l.table, queueKey(name))
	if err == nil {
		err = stored.ChangeDoc(ctx, l.table, seen, l.withExpiry(name, change))
	}
	if errors.Is(err, stored.ErrUnchanged) {
		return nil
	}
	return err
}

// withExpiry extends a change, so that the queue expires unless the owner has given it a limit.
func (l *Limiter) withExpiry(name string, change func(*queue) ([]table.Write, error)) func(*stored.Doc[queue]) ([]table.Write, error) {
	return func(doc *stored.Doc[queue]) ([]table.Write, error) {
		writes, err := change(&doc.Value)
		doc.Indexes[expiry.Index] = table.Key{}
		if q := &doc.Value; q.Limit == (Limit{}) || isThrottle(name) {
			idle := max(run.At(l.now()), q.Tail, q.NextStart)
			doc.Indexes[expiry.Index] = expiry.Key(doc.Key, idle.Add(keep).Time(), "")
		}
		return writes, err
	}
}

type contextKey struct{}

// NewContext gives the steps under ctx a limiter.
func NewContext(ctx context.Context, limiter *Limiter) context.Context {
	return context.WithValue(ctx, contextKey{}, limiter)
}

// FromContext returns the limiter that NewContext was given, or nil.
func FromContext(ctx context.Context) *Limiter {
	limiter, _ := ctx.Value(contextKey{}).(*Limiter)
	return limiter
}
