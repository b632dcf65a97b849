package retrieval

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/perdura/perdura/sdk/ai"
	"github.com/perdura/perdura/workflows/ingest"
)

// dimension is that of the default model.
const dimension = 1536

var floatLists = flag.Bool("floats", false, "answer with lists of numbers, as a provider without base64 does")

// startSite serves documents and embeddings. Its vectors are dense, so that they compress no better than a model's.
func startSite(t *testing.T) string {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /prose/{id}", func(w http.ResponseWriter, r *http.Request) {
		random := randomFor(r.URL.Path)
		var text strings.Builder
		for text.Len() < 40_000 {
			text.WriteString(strconv.FormatUint(random.Uint64N(1<<30), 36) + " ")
		}
		_, _ = io.WriteString(w, text.String())
	})
	routes.HandleFunc("GET /paragraphs/{id}", func(w http.ResponseWriter, r *http.Request) {
		for i := range paragraphsPerDocument {
			_, _ = fmt.Fprintf(w, "%s %d %s\n\n", r.PathValue("id"), i, strings.Repeat("word ", 130))
		}
	})
	routes.HandleFunc("POST /embeddings", func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Model    string
			Input    []string
			Encoding string `json:"encoding_format"`
		}
		_ = json.NewDecoder(r.Body).Decode(&request)
		data := make([]any, len(request.Input))
		for i, text := range request.Input {
			vector := embed(text)
			item := map[string]any{"object": "embedding", "index": i, "embedding": []float32(vector)}
			if request.Encoding == "base64" && !*floatLists {
				item["embedding"] = vector
			}
			data[i] = item
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{
			"object": "list", "model": request.Model, "data": data, "usage": map[string]int{"prompt_tokens": 1, "total_tokens": 1},
		})
	})
	site := httptest.NewServer(routes)
	t.Cleanup(site.Close)
	return site.URL
}

func randomFor(text string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

func embed(text string) ai.Vector {
	random, vector := randomFor(text), make(ai.Vector, dimension)
	for i := range vector {
		vector[i] = float32(random.NormFloat64() / math.Sqrt(dimension))
	}
	return vector
}

func batchOf(folder string, documents int) (batch ingest.Batch) {
	for i := range documents {
		batch.Documents = append(batch.Documents, ingest.Document{URL: fmt.Sprint(folder, i)})
	}
	return batch
}
