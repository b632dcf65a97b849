package ingest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdura/perdura/internal/engine"
	"github.com/perdura/perdura/internal/engine/run"
	"github.com/perdura/perdura/internal/store/table/sqlite"
	"github.com/perdura/perdura/internal/store/wake/timer"
	"github.com/perdura/perdura/internal/testkit/standin"
	"github.com/perdura/perdura/internal/workspace/approval"
	"github.com/perdura/perdura/internal/workspace/listing"
	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/sdk/objects"
	"github.com/perdura/perdura/sdk/outbound"
	"github.com/perdura/perdura/workflows/ingest"
	"github.com/perdura/perdura/workflows/ingest/vector"
)

type countingStore struct {
	objects.Store
	gets atomic.Int64
}

func (s *countingStore) Get(ctx context.Context, key string) ([]byte, error) {
	s.gets.Add(1)
	return s.Store.Get(ctx, key)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serveProse answers /N with 40 KB of words that depend on N.
func serveProse(w http.ResponseWriter, r *http.Request) {
	random := rand.New(rand.NewPCG(must(strconv.ParseUint(r.URL.Path[1:], 10, 64)), 0))
	var text strings.Builder
	for text.Len() < 40_000 {
		text.WriteString(strconv.FormatUint(random.Uint64N(1<<30), 36) + " ")
	}
	_, _ = io.WriteString(w, text.String())
}

// ingestWithReview runs a batch in two passes, and returns how many blobs each downloaded.
func ingestWithReview(t testing.TB, batch ingest.Batch, documents, dimension int, approve bool) (summary ingest.Summary, downloads [2]int64) {
	site, index := serve(t, http.HandlerFunc(serveProse)), objects.NewMemory()
	client := must(outbound.New([]string{site.Listener.Addr().String()}))
	definition := ingest.New(ingest.Config{
		Provider:  ai.Provider{BaseURL: serve(t, &standin.Provider{}).URL},
		Model:     "m",
		Dimension: dimension,
		Open: func() (ingest.Storage, error) {
			return ingest.Storage{Index: vector.Objects{Store: index}, Summaries: index}, nil
		},
	})
	table, blobs, hints := must(sqlite.OpenMemory()), &countingStore{Store: objects.NewMemory()}, timer.New()
	defer table.Close()
	var desk *approval.Desk
	e := engine.New(engine.Config{
		Table: table, Blobs: blobs, Waker: hints, Exclusive: true,
		Catalog: must(engine.NewRegistry(engine.DefinitionOf(definition))),
		Logger:  slog.New(slog.DiscardHandler),
		Intercept: func(ctx context.Context, next func(context.Context) ([]byte, error)) ([]byte, error) {
			return next(approval.NewContext(outbound.NewContext(ctx, client), desk))
		},
	})
	desk = approval.NewDesk(approval.Config{Table: table, Engine: e, Now: time.Now})
	ctx := t.Context()
	work := func(want run.Status) run.Header {
		hint, _ := hints.Pop()
		err := e.Work(ctx, hint)
		header := must(e.Get(ctx, "batch"))
		if err != nil || header.Status != want {
			t.Fatalf("got %v and %+v, want %s", err, header, want)
		}
		return header
	}

	batch.Review = true
	for i := range documents {
		batch.Documents = append(batch.Documents, ingest.Document{URL: fmt.Sprint(site.URL, "/", i)})
	}
	if _, _, err := e.Start(ctx, engine.StartRequest{ID: "batch", Workflow: "ingest", Input: must(json.Marshal(batch))}); err != nil {
		t.Fatal(err)
	}
	work(run.Waiting)
	if downloads[0] = blobs.gets.Swap(0); downloads[0] == 0 {
		t.Fatal("the results were too small to go to the blob store")
	}
	pending, _, err := desk.List(ctx, false, listing.Query{Limit: 1}, func(approval.Approval) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := desk.Decide(ctx, pending[0].ID, approval.Verdict{Approve: approve}); err != nil {
		t.Fatal(err)
	}
	header := work(run.Completed)
	if err := json.Unmarshal(must(e.Load(ctx, header, header.Output)), &summary); err != nil {
		t.Fatal(err)
	}
	downloads[1] = blobs.gets.Load()
	return summary, downloads
}

func TestReplayDownloadsNoTextAndNoVectors(t *testing.T) {
	summary, downloads := ingestWithReview(t, ingest.Batch{}, 6, 256, false)
	if summary.Documents != 6 || downloads[1] != 0 {
		t.Errorf("%d downloads for %+v", downloads[1], summary)
	}
}

func TestADocumentIsDownloadedOnceToPlanAndOnceForAllItsCalls(t *testing.T) {
	summary, downloads := ingestWithReview(t, ingest.Batch{BatchSize: 8, Concurrency: 1}, 3, 256, false)
	if summary.EmbeddingCalls < 3*5 || downloads[0] != 3*2 {
		t.Errorf("%d downloads for %+v", downloads[0], summary)
	}
}

// BenchmarkIngest includes the work of the stand-in provider and of the documents' server.
func BenchmarkIngest(b *testing.B) {
	for _, documents := range []int{5, 50, 500} {
		b.Run(fmt.Sprint(documents, " documents of 40 KB"), func(b *testing.B) {
			for b.Loop() {
				if summary, _ := ingestWithReview(b, ingest.Batch{}, documents, 1536, true); !summary.Indexed || summary.Documents != documents {
					b.Fatalf("got %+v", summary)
				}
			}
		})
	}
}
