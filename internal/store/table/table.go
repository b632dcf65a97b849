// Package table is the port to an ordered key-value table shaped like DynamoDB.
//
// It knows nothing of runs. Every adapter enforces the limits in this package
// and passes the suite in tabletest. The interface carries no compatibility promise.
package table

import (
	"context"
	"errors"
	"fmt"
)

// Table is safe for concurrent use. Any error that this package does not name
// is transient, and a write that returns one may have landed or may land later.
type Table interface {
	// Get reads one item consistently, or returns ErrNotFound.
	Get(ctx context.Context, key Key) (Item, error)

	// Query reads one page of a partition consistently. It is not a snapshot: of the writes
	// that end while it runs, it may show some items and not others, even of one transaction.
	Query(ctx context.Context, query Range) (Page[Item], error)

	// QueryIndex reads one page of an index partition. The index may lag behind the table.
	QueryIndex(ctx context.Context, index Index, query Range) (Page[IndexEntry], error)

	// Write applies all of the writes or none, and is durable when it returns.
	// One write is a plain conditional write; several are a transaction, at twice the price.
	// A failed condition is a *ConflictError. Callers use Commit, which resolves lost replies.
	Write(ctx context.Context, writes ...Write) error

	// Purge deletes any number of items, unconditionally and not atomically.
	// Keys that are absent are ignored.
	Purge(ctx context.Context, keys []Key) error
}

// Key addresses an item, or places it in an index. Both parts are valid UTF-8
// and not empty. Sort keys are ordered by their bytes.
type Key struct {
	Partition string
	Sort      string
}

// Version is the random token of the write that stored an item. As no two
// writes share one, it serves both as the condition for the next write and as
// proof that a write whose reply was lost has landed.
type Version string

// Absent is the version of an item that does not exist.
const Absent Version = ""

// Index selects one of the sparse, keys-only secondary indexes.
type Index int

// IndexCount is the number of secondary indexes, numbered from zero.
const IndexCount = 3

// Item is one stored value.
type Item struct {
	Key     Key
	Version Version
	// Data is opaque to the table and may be empty.
	Data []byte
	// Indexes places the item in each index. The zero Key leaves it out.
	Indexes [IndexCount]Key
}

// IndexEntry is an item as an index shows it.
type IndexEntry struct {
	// Item is the item's own key.
	Item Key
	// Sort is its sort key in the index. Callers keep it unique within an index
	// partition, since it is also the position from which paging goes on.
	Sort string
}

// Range selects the sort keys of one partition that lie strictly between two bounds.
type Range struct {
	Partition string
	// After and Before are exclusive. Empty means unbounded.
	After, Before string
	Descending    bool
	// Limit is the most items to return. Zero leaves only the page size, MaxPageBytes.
	Limit int
}

// Page is part of a range's result. It may be short, or even empty, and still have a Next.
type Page[T any] struct {
	Items []T
	// Next is the range that remains, or nil when nothing does.
	Next *Range
}

// Beyond returns the part of the range that comes after the given sort key in its direction.
func (r Range) Beyond(sort string) *Range {
	if r.Descending {
		r.Before = sort
	} else {
		r.After = sort
	}
	return &r
}

// Write puts or deletes one item, provided that the stored version is Expect.
type Write struct {
	Item   Item
	Expect Version
	// Delete removes the item at Item.Key, and ignores the rest of Item.
	Delete bool
	// Rebase, if set, returns the write that makes the same change to a later state of the item,
	// or false if the change is not valid there. It is for stored.Combiner, and adapters ignore it.
	Rebase func(current Item) (Write, bool)
	// Hot asks for ErrHeld if the write meets a transaction at this item. An adapter would otherwise
	// repeat the request, which by then is stale and only keeps the item from other writers.
	Hot bool
}

var (
	// ErrNotFound reports that no item has the key.
	ErrNotFound = errors.New("item not found")
	// ErrHeld reports that another transaction holds the item of a Hot write. Nothing was written.
	ErrHeld = errors.New("another transaction holds the item")
	// ErrInvalid reports a request that breaks a rule or limit of the table. Nothing was written.
	ErrInvalid = errors.New("invalid table request")
)

// ConflictError reports a failed condition. Nothing was written by this call.
type ConflictError struct {
	// Position is the index of the first write whose condition failed.
	Position int
	// Current is the item found there. Its Version is Absent if there was none.
	Current Item
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the condition of write %d failed", e.Position)
}
