package extract

import (
	"bytes"
	"hash/crc32"
	"strings"
)

// ChunkCharacters is the most characters (Unicode code points) in a chunk.
const ChunkCharacters = 800

// boundaries are the places to cut, best first.
var boundaries = []string{"\n\n", ". ", "。", "\n", " "}

// Chunks cuts text into pieces that do not overlap, and drops only the white space between them.
// It cuts at a paragraph, sentence, line or word if one ends in the second half of a piece.
//
// Among equal places it chooses by the text before them rather than by where the piece began,
// so that soon after an edit the cuts fall where they did before, and the pieces are unchanged.
func Chunks(text string) []string {
	var chunks []string
	for text = strings.TrimSpace(text); text != ""; {
		end := chunkEnd(text)
		chunks = append(chunks, strings.TrimSpace(text[:end]))
		text = strings.TrimSpace(text[end:])
	}
	return chunks
}

func chunkEnd(text string) int {
	earliest := offsetOf(text, ChunkCharacters/2)
	latest := earliest + offsetOf(text[earliest:], ChunkCharacters/2)
	if latest == len(text) {
		return latest
	}
	piece := []byte(text[:latest])
	for _, boundary := range boundaries {
		if end := bestCut(piece, earliest, []byte(boundary)); end > 0 {
			return end
		}
	}
	return latest
}

// contextBytes is how much of the text before a place ranks it.
const contextBytes = 32

// bestCut returns the end of the best-ranked boundary at or after an offset, or zero if there is none.
func bestCut(text []byte, from int, boundary []byte) (best int) {
	var bestRank uint32
	for {
		i := bytes.Index(text[from:], boundary)
		if i < 0 {
			return best
		}
		from += i + len(boundary)
		if rank := crc32.ChecksumIEEE(text[from-contextBytes : from]); rank >= bestRank {
			best, bestRank = from, rank
		}
	}
}

// offsetOf returns the length in bytes of text's first characters, or of all of a shorter text.
func offsetOf(text string, characters int) int {
	for offset := range text {
		if characters == 0 {
			return offset
		}
		characters--
	}
	return len(text)
}
