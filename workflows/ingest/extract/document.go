package extract

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// Document is the text of a file, by its place there.
type Document struct {
	Sections []Section `json:"sections"`
	// Scans lists the positions of the sections that only a model can read, from [Document.Pictures].
	Scans []int `json:"scans,omitzero"`
	// Original is the file, if there are scans.
	Original []byte `json:"original,omitzero"`
}

// Section is a page, a slide, a sheet, or the text from one heading to the next.
type Section struct {
	// Text includes the heading, and the white space that parts it from its neighbours.
	Text string `json:"text"`
	// Page counts from 1, and is zero in a format without pages.
	Page    int    `json:"page,omitzero"`
	Heading string `json:"heading,omitzero"`
}

// Text returns the text of all sections.
func (d Document) Text() string {
	var all strings.Builder
	for _, section := range d.Sections {
		all.WriteString(section.Text)
	}
	return strings.TrimSpace(all.String())
}

// Chunk is a piece of a section.
type Chunk Section

// UnmarshalJSON also reads a bare text, as runs of format 1 have recorded it.
func (c *Chunk) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &c.Text)
	}
	return json.Unmarshal(data, (*Section)(c))
}

// Chunks cuts each section as the function [Chunks] does, so that every chunk has one page and one heading.
func (d Document) Chunks() []Chunk {
	var chunks []Chunk
	for _, section := range d.Sections {
		for _, piece := range Chunks(section.Text) {
			chunks = append(chunks, Chunk{Text: piece, Page: section.Page, Heading: section.Heading})
		}
	}
	return chunks
}

const maxHeadingCharacters = 200

// heading is a title, with the bytes that it takes in a text.
type heading struct {
	title      string
	start, end int
}

// cutAtHeadings starts a section at each heading. Headings with nothing between them share one, which has the last title.
func cutAtHeadings(whole string, headings []heading) (sections []Section) {
	var current heading
	for _, next := range headings {
		if next.title = asHeading(next.title); next.title == "" || next.start < current.end {
			continue
		}
		if strings.TrimSpace(whole[current.end:next.start]) == "" {
			next.start = current.start
		} else {
			sections = append(sections, Section{Text: whole[current.start:next.start], Heading: current.title})
		}
		current = next
	}
	return append(sections, Section{Text: whole[current.start:], Heading: current.title})
}

// asHeading returns a title as one short line, without the mark that sites add as a link to it.
func asHeading(title string) string {
	title = strings.Join(strings.Fields(strings.TrimSuffix(title, "¶")), " ")
	return title[:offsetOf(title, maxHeadingCharacters)]
}

func markdownSections(markdown string) []Section {
	source := []byte(markdown)
	var headings []heading
	for block := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); block != nil; block = block.NextSibling() {
		if block.Kind() != ast.KindHeading || block.Lines().Len() != 1 {
			continue
		}
		title := block.Lines().At(0)
		start := bytes.LastIndexByte(source[:title.Start], '\n') + 1
		// The rest of its line, and the line of = or - that may follow, belong to the heading.
		end := len(source) - len(bytes.TrimLeft(source[title.Stop:], " #"))
		if !bytes.Contains(source[start:title.Start], []byte("#")) {
			end = len(source) - len(bytes.TrimLeft(bytes.TrimLeft(source[end:], " \n"), "=-"))
		}
		headings = append(headings, heading{title: string(title.Value(source)), start: start, end: end})
	}
	return cutAtHeadings(markdown, headings)
}
