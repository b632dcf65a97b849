package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/perdura/perdura/internal/store/table"
)

// asOneGroup runs the calls in one commit, in order, and returns their results.
// The table must be new, so that the first call has to read it.
func asOneGroup(db *Table, calls ...func() error) []error {
	held := db.checker.acquireAll()
	results := make([]error, len(calls))
	var callers sync.WaitGroup
	for i, call := range calls {
		callers.Go(func() { results[i] = call() })
		synctest.Wait()
	}
	db.checker.release(held...)
	callers.Wait()
	return results
}

func writing(ctx context.Context, db *Table, writes ...table.Write) func() error {
	return func() error { return db.Write(ctx, writes...) }
}

func inBubbles(t *testing.T, test func(t *testing.T, db *Table)) {
	t.Helper()
	inEachMode(t, func(t *testing.T, open func(testing.TB) *Table) {
		synctest.Test(t, func(t *testing.T) { test(t, open(t)) })
	})
}

func TestWaitingWritesShareCommits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := openTemp(t)
		var calls []func() error
		for i := range maxGroup + 1 {
			calls = append(calls, writing(t.Context(), db, create(strconv.Itoa(i), 10)))
		}
		must(t, errors.Join(asOneGroup(db, calls...)...))

		page, err := db.Query(t.Context(), table.Range{Partition: partition})
		must(t, err)
		if commits := db.view.Load().commit; len(page.Items) != len(calls) || commits != 2 {
			t.Errorf("%d items in %d commits, want %d in 2", len(page.Items), commits, len(calls))
		}
	})
}

func TestConflictSparesItsGroup(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		ctx := t.Context()
		results := asOneGroup(db,
			writing(ctx, db, create("first", 10)),
			writing(ctx, db, create("first", 10)),
			writing(ctx, db, create("refused", 10), create("first", 10)),
			writing(ctx, db, create("last", 10)),
		)

		must(t, errors.Join(results[0], results[3]))
		for _, err := range results[1:3] {
			if _, ok := errors.AsType[*table.ConflictError](err); !ok {
				t.Errorf("got %v, want a conflict", err)
			}
		}
		wantSorts(t, db, "first", "last")
	})
}

func TestCancelledLeaderSparesItsGroup(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		ctx, cancel := context.WithCancel(t.Context())
		results := asOneGroup(db,
			writing(ctx, db, create("leader", 10)),
			func() error {
				cancel()
				return db.Write(t.Context(), create("other", 10))
			},
		)

		must(t, errors.Join(results...))
		if err := db.Write(ctx, create("too late", 10)); !errors.Is(err, context.Canceled) {
			t.Errorf("Write after cancellation = %v", err)
		}
		wantSorts(t, db, "leader", "other")
	})
}

// wantGroupFailure commits a small write, a conflict with it and a large write as one group,
// on a table that has no room for the last. It checks that all fail, and that none is kept.
func wantGroupFailure(t *testing.T, db *Table) {
	t.Helper()
	const large = 390_000
	ctx := t.Context()
	results := asOneGroup(db,
		writing(ctx, db, create("small", 10)),
		writing(ctx, db, create("small", 10)),
		writing(ctx, db, create("a", large), create("b", large), create("c", large)),
	)
	for i, err := range results {
		if _, conflict := errors.AsType[*table.ConflictError](err); err == nil || conflict {
			t.Errorf("write %d = %v, want the group's failure", i, err)
		}
	}
	wantSorts(t, db)
}

func TestAGroupIsBoundedInSize(t *testing.T) {
	inBubbles(t, func(t *testing.T, db *Table) {
		var calls []func() error
		for i := range 8 {
			calls = append(calls, writing(t.Context(), db, create(strconv.Itoa(i), maxGroupBytes/4)))
		}
		must(t, errors.Join(asOneGroup(db, calls...)...))
		if commits := db.view.Load().commit; commits != 2 {
			t.Errorf("there were %d commits, want 2", commits)
		}
	})
}

// holdCommit stages a write of "a" and keeps its commit from going on, until the returned function is called.
func holdCommit(t *testing.T, db *Table) (finish func() error) {
	t.Helper()
	held := db.checker.acquireAll()
	// The write has no condition to check, and the request that follows it has.
	db.queue.waiting = []*request{{
		rows:   []*row{{key: "other"}},
		writes: []table.Write{table.Delete(table.Key{Partition: "other", Sort: "other"}, "unknown")},
	}}
	write, result := create("a", 10), make(chan error)
	go func() { result <- db.submit(t.Context(), &request{rows: []*row{rowOf(&write)}}) }()
	synctest.Wait()
	return func() error {
		db.checker.release(held...)
		return <-result
	}
}

func TestReadsNeitherWaitForACommitNorSeeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := openTemp(t)
		finish := holdCommit(t, db)

		if _, err := db.Get(t.Context(), create("a", 0).Item.Key); !errors.Is(err, table.ErrNotFound) {
			t.Errorf("Get = %v, want ErrNotFound", err)
		}
		wantSorts(t, db)

		must(t, finish())
		wantSorts(t, db, "a")
	})
}

func TestCloseKeepsEveryWriteThatSucceeded(t *testing.T) {
	path := tempPath(t)
	db := openAt(t, path)
	var succeeded atomic.Int64
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			for i := 0; db.Write(t.Context(), create(fmt.Sprint(writer, "-", i), 10)) == nil; i++ {
				if succeeded.Add(1) == 200 {
					writers.Go(func() { _ = db.Close() })
				}
			}
		})
	}
	writers.Wait()

	page, err := openAt(t, path).Query(t.Context(), table.Range{Partition: partition})
	must(t, err)
	if len(page.Items) != int(succeeded.Load()) {
		t.Errorf("the table has %d items after %d writes", len(page.Items), succeeded.Load())
	}
}
