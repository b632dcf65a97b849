package run_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/base/redact"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/blob/folder"
	"github.com/perdura/perdura/internal/store/blob/memory"
	"github.com/perdura/perdura/internal/store/stored"
	"github.com/perdura/perdura/internal/store/table"
	"github.com/perdura/perdura/internal/store/table/sqlite"
)

// writeCounter counts the items that are written.
type writeCounter struct {
	table.Table
	items int
}

func (c *writeCounter) Write(ctx context.Context, writes ...table.Write) error {
	c.items += len(writes)
	return c.Table.Write(ctx, writes...)
}

// noise returns JSON that compresses to about the given size.
func noise(size int) []byte {
	random := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	return fmt.Appendf(nil, `"%x"`, random)
}

func TestAPayloadWithinLargestItemLeavesNothingBehind(t *testing.T) {
	db, err := sqlite.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ctx, written := t.Context(), &writeCounter{Table: db}
	store := run.NewStore(written, memory.New(), time.Now)
	store.LargestItem = 64 << 10
	data := noise(40 << 10)

	// Only the entry of a cached result expires, so it must be the only item.
	err = store.Remember(ctx, []byte("key"), data, time.Hour)
	recalled, recallErr := store.Recall(ctx, []byte("key"), time.Hour)
	if err := errors.Join(err, recallErr); err != nil || !bytes.Equal(recalled, data) || written.items != 1 {
		t.Fatalf("%d bytes were recalled from %d items, with the error %v", len(recalled), written.items, err)
	}

	h, packed := run.Header{Incarnation: run.NewID(time.Now())}, store.Pack(data, run.HeaderRoom)
	err = store.Save(ctx, stored.FewTries, h.Incarnation, packed)
	loaded, loadErr := store.Load(ctx, h.Incarnation, packed.Payload)
	if err := errors.Join(err, loadErr, store.DeleteBody(ctx, h)); err != nil || packed.Form != run.InItem || !bytes.Equal(loaded, data) {
		t.Fatalf("%d bytes were loaded from the form %d, with the error %v", len(loaded), packed.Form, err)
	}
	if _, err := store.Load(ctx, h.Incarnation, packed.Payload); !errors.Is(err, stored.ErrCorrupt) {
		t.Errorf("after its run was deleted, loading it gave the error %v", err)
	}
}

func TestTheCacheSharesOnlyAnUnsealedBlobAndOutlivesItsRun(t *testing.T) {
	db, err := sqlite.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	blobs, err := folder.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	ctx, store, large := t.Context(), run.NewStore(db, blobs, time.Now), noise(40<<10)
	var hidden redact.Set
	hidden.Keep(redact.Value{Name: "token", Text: "only this run's"})
	sealed, err := store.SealUntilDone(ctx, &hidden, large)
	if err != nil {
		t.Fatal(err)
	}

	for name, c := range map[string]struct{ data, want []byte }{
		"blob": {large, large}, "item": {noise(4 << 10), nil}, "sealed": {sealed, nil},
	} {
		h, packed := run.Header{Incarnation: run.NewID(time.Now()), HasBlobs: true}, store.Pack(c.data, run.HeaderRoom).In(2)
		saveErr := store.Save(ctx, stored.FewTries, h.Incarnation, packed)
		shared, err := store.RememberSaved(ctx, []byte(name), h.Incarnation, packed.Payload, time.Hour)
		if err := errors.Join(saveErr, err, store.DeleteBody(ctx, h)); err != nil {
			t.Fatal(err)
		}
		if recalled, err := store.Recall(ctx, []byte(name), time.Hour); err != nil || shared != (c.want != nil) || !bytes.Equal(recalled, c.want) {
			t.Errorf("%s: shared is %t, and %d bytes were recalled, with the error %v", name, shared, len(recalled), err)
		}
	}
}
