package run

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
)

// MessageKind says what a message asks or tells. The values are stored.
type MessageKind string

// The kinds of message.
const (
	MessageEvent      MessageKind = "event"
	MessageChildEnded MessageKind = "child_ended"
	MessagePause      MessageKind = "pause"
	MessageResume     MessageKind = "resume"
	MessageCancel     MessageKind = "cancel"
	MessageRetry      MessageKind = "retry"
	MessageRedo       MessageKind = "redo"
)

// Message is an item in a run's inbox.
type Message struct {
	// Seq counts from 1, without gaps, in the order of sending.
	Seq  int64       `cbor:"1,keyasint"`
	At   Instant     `cbor:"2,keyasint"`
	Kind MessageKind `cbor:"3,keyasint"`
	// Name is an event's type, a child's id, the step to redo or the step that a resume decides.
	Name string `cbor:"4,keyasint,omitzero"`
	// Payload is an event's body, a child's output or the result that a resume supplies.
	// A resume that names a step and has none lets that step run again.
	Payload Payload `cbor:"5,keyasint,omitzero"`

	// Failure is set if the child did not complete, and Restarts is the child's Header.Restarts.
	Failure  *Failure `cbor:"6,keyasint,omitzero"`
	Restarts int      `cbor:"7,keyasint,omitzero"`

	// AcceptChanges marks a resume that accepts changed code.
	AcceptChanges bool `cbor:"8,keyasint,omitzero"`
	// Rollback marks a cancel that rolls back, or a retry that goes on with a rollback.
	Rollback bool `cbor:"9,keyasint,omitzero"`
	// KeepRecorded marks a resume that keeps the recorded results of steps whose input has changed.
	KeepRecorded bool `cbor:"20,keyasint,omitzero"`
	// FailedItems marks a redo of the failed items of the Map that Name names, or of every Map.
	FailedItems bool `cbor:"130,keyasint,omitzero"`

	// Request is the id of the request that an event carries, if any.
	Request string `cbor:"90,keyasint,omitzero"`
	// StartInput is the input with which an event starts the run again, if the run ends without taking the event.
	StartInput Payload `cbor:"91,keyasint,omitzero"`
	// StartTags are the tags that the run then gets.
	StartTags Tags `cbor:"220,keyasint,omitempty"`
}

func messageSort(seq int64) string {
	return "m" + positionSort(seq)
}

func receiptKey(incarnation, key string) table.Key {
	hash := sha256.Sum256([]byte(key))
	return table.Key{Partition: bodyPartition(incarnation), Sort: "k" + EncodeID([16]byte(hash[:]))}
}

// Post numbers a message, counts it in the header and returns the writes that
// must be atomic with the header's. A key that is not empty leaves a receipt for Posted.
func (h *Header) Post(message Message, key string) []table.Write {
	h.Messages++
	message.Seq = h.Messages
	writes := []table.Write{table.Put(table.Item{
		Key:  table.Key{Partition: bodyPartition(h.Incarnation), Sort: messageSort(message.Seq)},
		Data: stored.Encode(&message),
	}, table.Absent)}
	if key != "" {
		receipt := table.Item{Key: receiptKey(h.Incarnation, key), Data: stored.Encode(message.Seq)}
		h.forgetLater(&receipt, message.At)
		writes = append(writes, table.Put(receipt, table.Absent))
	}
	return writes
}

// Posted reports whether the run has been sent a message with this key.
func (s *Store) Posted(ctx context.Context, h *Header, key string) (bool, error) {
	if key == "" || h.Messages == 0 {
		return false, nil
	}
	_, err := s.table.Get(ctx, receiptKey(h.Incarnation, key))
	if errors.Is(err, table.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Inbox returns every message that the header counts after the given one, in order.
func (s *Store) Inbox(ctx context.Context, h *Header, after int64) ([]Message, error) {
	if h.Messages <= after {
		return nil, nil
	}
	var messages []Message
	// A query can miss an item whose transaction is still being applied.
	err := stored.Retry(ctx, stored.FewTries, func() error {
		next := func() int64 { return after + int64(len(messages)) + 1 }
		query := table.Range{
			Partition: bodyPartition(h.Incarnation),
			After:     messageSort(next() - 1),
			Before:    messageSort(h.Messages + 1),
		}
		for item, err := range table.Items(ctx, s.table, query) {
			var message Message
			if err == nil {
				err = stored.Decode(item.Data, &message)
			}
			if err != nil {
				return fmt.Errorf("inbox item %d: %w", next(), err)
			}
			if message.Seq != next() {
				break
			}
			messages = append(messages, message)
		}
		if next() <= h.Messages {
			return s.missedItem(ctx, table.Key{Partition: query.Partition, Sort: messageSort(next())}, fmt.Sprint("inbox item ", next()))
		}
		return nil
	})
	return messages, err
}
