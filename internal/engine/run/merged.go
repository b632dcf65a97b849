package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdura/perdura/internal/store/expiry"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// Merged counts the starts that were merged into a run, and the items that they left. Each count changes in
// one transaction with the item that it counts.
type Merged struct {
	Starts int `cbor:"1,keyasint,omitzero"`
	// FirstInput is the hash of the input of the run's own start, if the run's input can differ from that.
	FirstInput []byte `cbor:"2,keyasint,omitzero"`
	// Batch says that the run's input is a list, of about Bytes as JSON.
	// Gathered counts its elements that are still in items of their own.
	Batch    bool `cbor:"3,keyasint,omitzero"`
	Bytes    int  `cbor:"4,keyasint,omitzero"`
	Gathered int  `cbor:"5,keyasint,omitzero"`
	// Parents counts the starts whose runs wait for this one.
	Parents int `cbor:"6,keyasint,omitzero"`
}

// Receipt records that a start was merged into another run. It is stored in place of a header, so the
// start's id stays in use, and leads to that run.
type Receipt struct {
	// The keys differ from those of Header.
	RunID     string `cbor:"87,keyasint"`
	Workflow  string `cbor:"88,keyasint"`
	InputHash []byte `cbor:"89,keyasint"`
}

// Put returns the write that stores the receipt of a start until a time, unless the id is taken.
func (r Receipt) Put(startID string, expires Instant) table.Write {
	doc := stored.Doc[Receipt]{Key: headerKey(startID), Value: r}
	doc.Indexes[expiry.Index] = expiry.Key(doc.Key, expires.Time(), "")
	return doc.Put()
}

// resolve returns the header that an item is, or that it leads to if it is a receipt.
// A receipt that has outlived its run gives a header with only ID and Deleting.
func (s *Store) resolve(ctx context.Context, item table.Item) (*Header, error) {
	h, err := decodeHeader(item)
	var receipt Receipt
	if err == nil || stored.Decode(item.Data, &receipt) != nil || receipt.RunID == "" {
		return h, err
	}
	gone := &Header{ID: runID(item.Key), Deleting: true}
	if item, err = s.table.Get(ctx, headerKey(receipt.RunID)); errors.Is(err, table.ErrNotFound) {
		return gone, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading run %s: %w", receipt.RunID, err)
	}
	if h, err = decodeHeader(item); err != nil {
		return nil, err
	}
	if h.Workflow != receipt.Workflow {
		return gone, nil
	}
	h.Via = &receipt
	return h, nil
}

// AwaitingParent is a run that waits for a child whose start was merged.
type AwaitingParent struct {
	Parent Parent `cbor:"1,keyasint"`
	// ChildID is the id of that start, by which the parent knows its child.
	ChildID string `cbor:"2,keyasint"`
}

// The prefixes of the items that Merged counts, in the run's partition.
const (
	gatheredPrefix = "gi"
	awaitingPrefix = "gp"
)

func mergedKey(h *Header, prefix string, number int) table.Key {
	return table.Key{Partition: h.Partition(), Sort: prefix + padded(int64(number), positionWidth)}
}

// Gather counts one more input of a batch, and returns the write that must be atomic with the header's.
func (h *Header) Gather(input Payload) table.Write {
	h.Merged.Gathered++
	return (&stored.Doc[Payload]{Key: mergedKey(h, gatheredPrefix, h.Merged.Gathered), Value: input}).Put()
}

// AddParent is like Gather, for a run that waits for this one.
func (h *Header) AddParent(parent AwaitingParent) table.Write {
	h.Merged.Parents++
	return (&stored.Doc[AwaitingParent]{Key: mergedKey(h, awaitingPrefix, h.Merged.Parents), Value: parent}).Put()
}

// Gathered returns the inputs that Gather was given, in order.
func (s *Store) Gathered(ctx context.Context, h *Header) ([]Payload, error) {
	return readMerged[Payload](ctx, s, h, gatheredPrefix, h.Merged.Gathered)
}

// AwaitingParents returns what AddParent was given.
func (s *Store) AwaitingParents(ctx context.Context, h *Header) ([]AwaitingParent, error) {
	return readMerged[AwaitingParent](ctx, s, h, awaitingPrefix, h.Merged.Parents)
}

func readMerged[T any](ctx context.Context, s *Store, h *Header, prefix string, count int) (values []T, _ error) {
	if count == 0 {
		return nil, nil
	}
	next := func() table.Key { return mergedKey(h, prefix, len(values)+1) }
	query := table.Range{Partition: h.Partition(), After: prefix, Before: mergedKey(h, prefix, count+1).Sort}
	for doc, err := range stored.ReadAll[T](ctx, s.table, query) {
		if err != nil {
			return nil, err
		}
		if doc.Key != next() {
			break
		}
		values = append(values, doc.Value)
	}
	if len(values) < count {
		return nil, s.missedItem(ctx, next(), "the item of a merged start")
	}
	return values, nil
}
