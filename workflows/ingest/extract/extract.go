// Package extract turns HTML, Markdown, text, PDF and Office files into text, and cuts text into chunks.
package extract

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/perdura/perdura/sdk/outbound"
)

const (
	// MaxFileBytes is the size of the largest file that is read.
	MaxFileBytes = 32 << 20
	// MaxCharacters is the most text that one file may hold: a book of some 500 pages.
	MaxCharacters = 1_500_000
)

// ErrUnreadable marks a fault of the file itself, which trying again cannot fix.
var ErrUnreadable = errors.New("unreadable")

var (
	errTooLarge    = unreadable("the file is larger than %d MiB", MaxFileBytes>>20)
	errTooMuchText = unreadable("the file holds more than %d characters of text; split it", MaxCharacters)
)

func unreadable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnreadable, fmt.Sprintf(format, args...))
}

// File is a document as it was found.
type File struct {
	// Name matters only for its extension, in any letter case. It may be empty.
	Name string
	// ContentType is a MIME type with an optional charset. It may be empty.
	ContentType string
	// IsText says that Body is UTF-8 text, whatever the name, the type or the content declares.
	IsText bool
	Body   io.Reader
	// Scans keeps the pages that are pictures, and an image file, for a model to read. See [Document.Scans].
	Scans bool
}

// Text returns all the text of what [Read] returns.
func Text(ctx context.Context, file File) (string, error) {
	document, err := Read(ctx, file)
	return document.Text(), err
}

// Read returns a file's text as UTF-8 with Unix line ends. Markdown keeps its markup, which
// embedding models read well.
func Read(ctx context.Context, file File) (Document, error) {
	data, err := io.ReadAll(io.LimitReader(file.Body, MaxFileBytes+1))
	if err != nil {
		return Document{}, err
	}
	if len(data) > MaxFileBytes {
		return Document{}, errTooLarge
	}
	document, err := file.read(ctx, data)
	if err != nil {
		return Document{}, err
	}
	characters := 0
	for i := range document.Sections {
		section := &document.Sections[i]
		section.Text = unixLineEnds(section.Text)
		characters += utf8.RuneCountInString(strings.TrimSpace(section.Text))
	}
	if characters > MaxCharacters {
		return Document{}, errTooMuchText
	}
	return document, nil
}

func (f File) read(ctx context.Context, data []byte) (document Document, err error) {
	switch kind := f.mediaType(data); {
	case kind == htmlType:
		var text string
		if text, err = f.decode(data); err == nil {
			document.Sections, err = htmlSections(text)
		}
	case f.IsText || strings.HasPrefix(kind, "text/"):
		var text string
		text, err = f.decode(data)
		if document.Sections = []Section{{Text: text}}; kind == markdownType {
			document.Sections = markdownSections(unixLineEnds(text))
		}
	case kind == pdfType:
		document, err = readPDF(ctx, data, f.Scans)
	case kind == officeType:
		document.Sections, err = officeSections(ctx, data)
	case f.Scans && isImage(data):
		document = Document{Sections: []Section{{}}, Scans: []int{0}, Original: data}
	case isImage(data):
		err = unreadable(`%s has no text layer; have a model read it, as "read_scans" does`, kind)
	default:
		err = unreadable("%s is not HTML, Markdown, text, PDF, DOCX, PPTX or XLSX", kind)
	}
	return document, err
}

// unixLineEnds does not copy a text that has them already, as a strings.Replacer would.
func unixLineEnds(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

const (
	htmlType  = "text/html"
	pdfType   = "application/pdf"
	plainType = "text/plain"

	markdownType = "text/markdown"
	// officeType is that of every ZIP file. Its parts tell whether it is a DOCX, a PPTX or an XLSX.
	officeType = "application/zip"

	byteOrderMark = "\ufeff"
)

var (
	// A declared text/plain is absent because servers give it to files that they know nothing about.
	typesByDeclaration = map[string]string{
		htmlType: htmlType, "application/xhtml+xml": htmlType, pdfType: pdfType, markdownType: markdownType,
	}
	typesByExtension = map[string]string{
		".htm": htmlType, ".html": htmlType, ".xhtml": htmlType, ".pdf": pdfType,
		".md": markdownType, ".markdown": markdownType, ".txt": plainType,
		".docx": officeType, ".pptx": officeType, ".xlsx": officeType,
	}
)

// Recognizes reports whether a file name has the extension of a supported format.
func Recognizes(name string) bool {
	return typeByExtension(name) != ""
}

func typeByExtension(name string) string {
	return typesByExtension[strings.ToLower(path.Ext(name))]
}

// mediaType believes the declared type, then the extension, then the content.
func (f File) mediaType(data []byte) string {
	declared, _, _ := mime.ParseMediaType(f.ContentType)
	sniffed, _, _ := strings.Cut(http.DetectContentType(bytes.TrimPrefix(data, []byte(byteOrderMark))), ";")
	return cmp.Or(typesByDeclaration[declared], typeByExtension(f.Name), sniffed)
}

func (f File) decode(data []byte) (string, error) {
	if f.IsText {
		f.ContentType = "text/plain; charset=utf-8"
	}
	text, err := outbound.Text(f.ContentType, data)
	if err != nil {
		return "", unreadable(`%v; save it as UTF-8, or give its charset in its content type, as in "text/plain; charset=gbk"`, err)
	}
	if strings.ContainsRune(text, 0) {
		return "", unreadable("the file holds NUL bytes: it is binary, or UTF-16 without a byte order mark")
	}
	return text, nil
}
