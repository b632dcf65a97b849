package run

import (
	"context"
	"slices"

	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// UpdateCombined is one try of Update for a header that many writers change at once. They share a transaction.
// The change must make no calls to the table. After an error, it may or may not have been applied.
func (s *Store) UpdateCombined(ctx context.Context, seen Header, change Change) (next Header, _ error) {
	item := table.Item{Key: headerKey(seen.ID), Version: seen.Revision, Data: stored.Encode(&seen)}
	err := stored.NewCombiner(s.table).Change(ctx, item, func(item table.Item) ([]table.Write, error) {
		current, err := decodeHeader(item)
		if err != nil || current.Incarnation != seen.Incarnation {
			return nil, notFound(seen.ID)
		}
		next = *current
		others, err := change(&next)
		if err != nil {
			return nil, err
		}
		write, entries, err := next.replace(current, At(s.now()))
		return slices.Concat([]table.Write{write}, others, entries), err
	})
	return next, err
}
