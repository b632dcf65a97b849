package ingest

import (
	"slices"

	"github.com/perdura/perdura/sdk/ai"
)

// snapshot is what one write of a document replaces.
type snapshot struct {
	// Writer is the unique id of that write. It is stored with each chunk.
	Writer string `json:"writer"`
	// Before lacks the vectors that Halves holds exactly, by their chunks' positions.
	Before version               `json:"before"`
	Halves map[int]ai.HalfVector `json:"halves,omitempty"`
}

func newSnapshot(writer string, before version) snapshot {
	before.Chunks = slices.Clone(before.Chunks)
	halves := map[int]ai.HalfVector{}
	for i, chunk := range before.Chunks {
		if half := chunk.Vector.ExactHalf(); len(half) > 0 {
			halves[i], before.Chunks[i].Vector = half, nil
		}
	}
	return snapshot{Writer: writer, Before: before, Halves: halves}
}

// before returns the version that newSnapshot was given.
func (s snapshot) before() version {
	s.Before.Chunks = slices.Clone(s.Before.Chunks)
	for i, half := range s.Halves {
		s.Before.Chunks[i].Vector = half.Vector()
	}
	return s.Before
}

// superseded reports whether another run has changed the document since the snapshot.
func (s snapshot) superseded(now version) bool {
	known := append(s.Before.writers(), s.Writer)
	return slices.ContainsFunc(now.writers(), func(writer string) bool { return !slices.Contains(known, writer) })
}
