package table

import (
	"fmt"
	"unicode/utf8"
)

// DynamoDB's limits, which every adapter enforces through the checks below.
const (
	MaxPartitionBytes = 2048
	MaxSortBytes      = 1024
	// MaxItemBytes bounds Item.Size. It leaves room under 400 KB for attribute names.
	MaxItemBytes = 400_000
	// MaxWrites and MaxWriteBytes bound one transaction.
	MaxWrites     = 100
	MaxWriteBytes = 4_000_000
	// MaxPageBytes is the size at which a query ends its page.
	MaxPageBytes = 1 << 20
)

// Size is the number of bytes that count toward MaxItemBytes.
func (i Item) Size() int {
	size := len(i.Key.Partition) + len(i.Key.Sort) + len(i.Version) + len(i.Data)
	for _, key := range i.Indexes {
		size += len(key.Partition) + len(key.Sort)
	}
	return size
}

// Check returns an ErrInvalid if the key breaks a limit.
func (k Key) Check() error {
	if err := checkKeyPart("partition", k.Partition, MaxPartitionBytes); err != nil {
		return err
	}
	return checkKeyPart("sort", k.Sort, MaxSortBytes)
}

// Check returns an ErrInvalid if the range breaks a limit.
func (r Range) Check() error {
	if r.Limit < 0 {
		return fmt.Errorf("%w: negative limit", ErrInvalid)
	}
	for _, bound := range []string{r.After, r.Before} {
		if bound == "" {
			continue
		}
		if err := checkKeyPart("sort", bound, MaxSortBytes); err != nil {
			return err
		}
	}
	return checkKeyPart("partition", r.Partition, MaxPartitionBytes)
}

// Check returns an ErrInvalid if there is no such index.
func (i Index) Check() error {
	if i < 0 || i >= IndexCount {
		return fmt.Errorf("%w: no index %d", ErrInvalid, i)
	}
	return nil
}

// CheckWrites returns an ErrInvalid if the writes cannot be sent as one request.
func CheckWrites(writes []Write) error {
	if len(writes) == 0 || len(writes) > MaxWrites {
		return fmt.Errorf("%w: %d writes, want 1 to %d", ErrInvalid, len(writes), MaxWrites)
	}
	total := 0
	for position := range writes {
		write := &writes[position]
		if err := write.check(); err != nil {
			return err
		}
		for earlier := range position {
			if writes[earlier].Item.Key == write.Item.Key {
				return fmt.Errorf("%w: two writes to one item", ErrInvalid)
			}
		}
		total += write.Item.Size()
	}
	if total > MaxWriteBytes {
		return fmt.Errorf("%w: transaction of %d bytes, over %d", ErrInvalid, total, MaxWriteBytes)
	}
	return nil
}

func (w *Write) check() error {
	if err := w.Item.Key.Check(); err != nil || w.Delete {
		return err
	}
	if w.Item.Version == Absent {
		return fmt.Errorf("%w: item without a version", ErrInvalid)
	}
	if size := w.Item.Size(); size > MaxItemBytes {
		return fmt.Errorf("%w: item of %d bytes, over %d", ErrInvalid, size, MaxItemBytes)
	}
	for _, key := range w.Item.Indexes {
		if key == (Key{}) {
			continue
		}
		if err := key.Check(); err != nil {
			return err
		}
	}
	return nil
}

func checkKeyPart(name, part string, maxBytes int) error {
	if part == "" || len(part) > maxBytes || !utf8.ValidString(part) {
		return fmt.Errorf("%w: a %s key must be 1 to %d bytes of UTF-8", ErrInvalid, name, maxBytes)
	}
	return nil
}
