package ai

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// tooLongPhrases are how servers say that a text exceeds the model's context. They share no error code.
var tooLongPhrases = []string{
	"context length",         // OpenAI, Ollama and vLLM
	"too large to process",   // llama.cpp, with the status 500
	"max context size",       // llama.cpp
	"available context size", // llama.cpp
	"must have less than",    // Text Embeddings Inference
}

// tooLong reports whether the provider refused an input for its length.
func (e *CallError) tooLong() bool {
	return slices.ContainsFunc(tooLongPhrases, func(phrase string) bool { return strings.Contains(e.Message, phrase) })
}

// minPieceTokens ends the splitting. Every model takes this many, so a further refusal has another cause.
const minPieceTokens = 32

// embedSplitting implements EmbedRequest.SplitLong. A refusal does not say which text was too long, so
// each round splits those that seem longest. Only the last request is served, so only that one is paid for.
func embedSplitting(ctx context.Context, backend Backend, request EmbedRequest) (Embeddings, error) {
	texts := request.Texts
	pieces := splitAll(texts, math.MaxInt)
	for {
		embeddings, err := embedChecked(ctx, backend, request)
		if err == nil {
			embeddings.Vectors = joinVectors(pieces, embeddings.Vectors)
			return embeddings, nil
		}
		failure, ok := errors.AsType[*CallError](err)
		if !ok || failure.Kind != Refused || !failure.tooLong() {
			return embeddings, err
		}

		longest := 0
		for _, text := range request.Texts {
			longest = max(longest, roughTokens(text))
		}
		if longest <= minPieceTokens {
			return embeddings, err
		}
		pieces = splitAll(texts, longest*3/4)
		request.Texts = slices.Concat(pieces...)
		if len(request.Texts) > backend.MaxTexts(request.Model) {
			return embeddings, err
		}
	}
}

// roughTokens ranks texts by their number of tokens. Four Latin letters make about
// one token, and a digit, a punctuation mark or a letter of another script up to one each.
func roughTokens(text string) int {
	const lettersPerToken = 4
	letters, others := 0, 0
	for _, r := range text {
		if unicode.IsSpace(r) || (r < utf8.RuneSelf && unicode.IsLetter(r)) {
			letters++
		} else {
			others++
		}
	}
	return letters/lettersPerToken + others
}

// splitAll returns the pieces of each text.
func splitAll(texts []string, maxTokens int) [][]string {
	pieces := make([][]string, len(texts))
	for i, text := range texts {
		pieces[i] = split(text, maxTokens)
	}
	return pieces
}

// split halves a text until every piece fits. It cuts between words if it can, and drops nothing.
func split(text string, maxTokens int) []string {
	// No text has more tokens than bytes.
	if len(text) <= maxTokens || roughTokens(text) <= maxTokens {
		return []string{text}
	}
	runes := []rune(text)
	cut := len(runes) / 2
	if space := slices.IndexFunc(runes[cut:cut+cut/2], unicode.IsSpace); space >= 0 {
		cut += space
	}
	return append(split(string(runes[:cut]), maxTokens), split(string(runes[cut:]), maxTokens)...)
}

// joinVectors returns one vector for each text, from the vectors of all the pieces in order.
func joinVectors(pieces [][]string, vectors []Vector) []Vector {
	joined := make([]Vector, len(pieces))
	for i, ofText := range pieces {
		joined[i] = meanDirection(vectors[:len(ofText)])
		vectors = vectors[len(ofText):]
	}
	return joined
}

// meanDirection returns the vectors' mean at unit length, or a single vector unchanged.
func meanDirection(vectors []Vector) Vector {
	if len(vectors) == 1 {
		return vectors[0]
	}
	sum := make(Vector, len(vectors[0]))
	for _, vector := range vectors {
		for i, value := range vector {
			sum[i] += value
		}
	}
	var length float64
	for _, value := range sum {
		length = math.Hypot(length, float64(value))
	}
	if length == 0 {
		return vectors[0] // An index refuses a vector without a direction.
	}
	for i := range sum {
		sum[i] /= float32(length)
	}
	return sum
}
