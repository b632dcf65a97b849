package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdura/perdura/workflows/ingest/vector"
)

// overlap starts a run that writes the shared document, and then retries another write until it is cancelled.
func (f *fixture) overlap(words ...string) *ingestRun {
	r := f.start(batchOf(inline("shared", words...), inline(fmt.Sprint("own of ", f.env.Now()), "doomed")))
	f.env.Advance(time.Second)
	f.wantIndexed("shared", words...)
	return r
}

func (f *fixture) rollBack(r *ingestRun) {
	f.must(r.CancelWithRollback())
	f.env.Advance(time.Second)
}

func TestOverlappingRollbacksInAnyOrderLeaveTheLatestWriteThatStands(t *testing.T) {
	for name, writes := range map[string][3][]string{
		"texts":   {{"first"}, {"second"}, {"third"}},
		"empties": {{}, {"second"}, {}},
	} {
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			t.Run(fmt.Sprint(name, order), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t)
				f.complete(f.start(batchOf(inline("shared", "original"))))
				f.index.failWritesOf("doomed")
				runs := []*ingestRun{f.overlap(writes[0]...), f.overlap(writes[1]...), f.overlap(writes[2]...)}

				for done, i := range order {
					f.rollBack(runs[i])
					want := []string{"original"}
					if standing := order[done+1:]; len(standing) > 0 {
						want = writes[slices.Max(standing)]
					}
					f.wantIndexed("shared", want...)
				}
			})
		}
	}
}

func TestVectorsOfEitherPrecisionAreReusedAndRestoredExactly(t *testing.T) {
	f := newFixture(t)
	f.complete(f.start(batchOf(inline("shared", "half", "whole"))))
	original, err := f.index.Get(t.Context(), "shared")
	f.must(err)
	original[1].Vector[0] = 0.1 // No float16 has this value.
	f.must(f.index.Replace(t.Context(), "shared", original))

	f.index.failWritesOf("doomed")
	r := f.start(batchOf(inline("shared", "whole", "half"), inline("other", "doomed")))
	f.env.Advance(time.Second)
	swapped, err := f.index.Get(t.Context(), "shared")
	f.must(err)
	if !slices.Equal(swapped[0].Vector, original[1].Vector) || !slices.Equal(swapped[1].Vector, original[0].Vector) {
		t.Error("the vectors were not reused as they were")
	}

	f.rollBack(r)
	restored, err := f.index.Get(t.Context(), "shared")
	f.must(err)
	if diff := cmp.Diff(original, restored); diff != "" {
		t.Error(diff)
	}
}

func TestRollbackRestoresAWriteThatCameAfterTheSnapshot(t *testing.T) {
	f := newFixture(t)
	f.complete(f.start(batchOf(inline("shared", "original"))))
	f.index.failWritesOf("doomed")
	delayed := f.start(batchOf(inline("shared", "doomed")))
	f.env.Advance(time.Second)

	f.complete(f.start(batchOf(inline("shared", "between"))))
	f.wantFailure(delayed, "the index is down")
	f.wantIndexed("shared", "between")
}

func TestAWriteThatStartsOverLandsAndCanBeRolledBackPastTheOneBetween(t *testing.T) {
	f := newFixture(t)
	f.complete(f.start(batchOf(inline("shared", "original"))))
	f.index.failWritesOf("doomed")
	delayed := f.overlap("doomed-at-first")
	f.index.failWritesOf("doomed ")
	between := f.overlap("between")
	f.env.Advance(time.Minute)
	f.wantIndexed("shared", "doomed-at-first")

	f.rollBack(between)
	f.wantIndexed("shared", "doomed-at-first")
	f.rollBack(delayed)
	f.wantIndexed("shared", "original")
}

func TestAWriteThatIsRetriedAfterItsRollbackStands(t *testing.T) {
	f := newFixture(t)
	f.index.failWritesOf("doomed")
	first, second := f.overlap("first"), f.overlap("second")
	f.rollBack(first)
	f.rollBack(second)
	f.wantIndexed("shared")

	f.index.afterWrite = nil
	f.must(first.Retry())
	f.complete(first)
	f.index.failWritesOf("doomed")
	f.rollBack(f.overlap("third"))
	f.wantIndexed("shared", "first")
}

func TestRollbackDoesNotBringBackWhatALaterRunEmptied(t *testing.T) {
	for _, words := range [][]string{{"first"}, {}} {
		f := newFixture(t)
		f.complete(f.start(batchOf(inline("shared", "original"))))
		f.index.failWritesOf("doomed")
		failing := f.overlap(words...)
		f.complete(f.start(batchOf(inline("shared"))))
		f.rollBack(failing)
		f.wantIndexed("shared")
	}
}

func TestRunsWhoseWritesKeepFailingHalfwayDoNotContendForEver(t *testing.T) {
	f := newFixture(t)
	f.index.afterWrite = func(_ string, chunks []vector.Chunk) error {
		if len(chunks) > 0 {
			return errors.New("the index is down")
		}
		return nil
	}
	first := f.start(batchOf(inline("shared", "first")))
	f.env.Advance(time.Second)
	second := f.start(batchOf(inline("shared", "second")))
	f.env.Advance(time.Hour)

	for _, run := range []*ingestRun{first, second} {
		if state := run.State(); state.Status != "failed" {
			t.Errorf("after an hour, a run is %v", state)
		}
	}
}

// pausedIndex calls a hook once, between a run's look at a document and its write.
type pausedIndex struct {
	vector.Index
	word   string
	before func()
	once   sync.Once
}

func (x *pausedIndex) Replace(ctx context.Context, id string, chunks []vector.Chunk) error {
	if len(chunks) > 0 && strings.HasPrefix(chunks[0].Text, x.word) {
		x.once.Do(x.before)
	}
	return x.Index.Replace(ctx, id, chunks)
}

func TestARollbackKeepsAWriteThatCameAtTheSameInstant(t *testing.T) {
	for name, word := range map[string]string{"as the write": "first", "as the restore": "original"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, other := newFixture(t), newFixture(t)
			other.index.Index, other.summaries = f.index.Index, f.summaries
			f.complete(f.start(batchOf(inline("shared", "original"))))

			var simultaneous *ingestRun
			f.index.Index = &pausedIndex{Index: f.index.Index, word: word, before: func() {
				simultaneous = other.start(batchOf(inline("shared", "simultaneous")))
				other.env.Advance(time.Millisecond)
			}}
			f.index.failWritesOf("doomed")
			f.rollBack(f.overlap("first"))
			other.complete(simultaneous)
			f.wantIndexed("shared", "simultaneous")
		})
	}
}

func TestTheLockOfADeadProcessExpires(t *testing.T) {
	f := newFixture(t)
	expiry := time.Now().Add(-time.Second).Format(time.RFC3339)
	f.must(f.summaries.Put(t.Context(), "locks/"+vector.Key("shared")+"/dead", []byte(expiry)))
	f.complete(f.start(batchOf(inline("shared", "first"))))
	f.wantIndexed("shared", "first")
}
