package commitlog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Contents are the bytes of a log's files.
type Contents struct {
	path string
	// files are nil where one is missing.
	files [2][]byte
}

// Read reads the log at path, which another process may be appending to. A missing file is no error here.
func Read(path string) (Contents, error) {
	contents := Contents{path: path}
	for i, name := range Paths(path) {
		var err error
		contents.files[i], err = os.ReadFile(name) //nolint:gosec // The operator chooses the path.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Contents{}, err
		}
	}
	return contents, nil
}

// Needed reports whether either file says so. See Log.SetNeeded.
func (c Contents) Needed() bool {
	return slices.ContainsFunc(c.files[:], func(file []byte) bool {
		l, _, _ := readLabel(file)
		return l.Needed
	})
}

// Records returns the records that follow a number without a gap, of which the last may be one whose Append did not succeed.
// The error, which comes with them, says why some may be lacking. A log that was appended to while it was read can give one too.
// A last record that is damaged looks like a torn write, and gives none.
func (c Contents) Records(id ID, after int64) ([]Record, error) {
	var records []Record
	for i, file := range c.files {
		for record := range frames(file, id) {
			if record.file = i; record.Number > after {
				records = append(records, record)
			}
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Number, b.Number) })

	err := cmp.Or(c.checkFile(0, id), c.checkFile(1, id))
	for i, record := range records {
		if wanted := after + int64(i) + 1; record.Number != wanted {
			return records[:i], cmp.Or(err, fmt.Errorf("record %d is damaged or missing, and %s has later ones", wanted, c.name(record.file)))
		}
	}
	return records, err
}

func (c Contents) checkFile(file int, id ID) error {
	switch l, found, intact := readLabel(c.files[file]); {
	case c.files[file] == nil:
		return fmt.Errorf("%s is missing", c.name(file))
	case !intact:
		return fmt.Errorf("%s is damaged", c.name(file))
	case found != id:
		return fmt.Errorf("%s is of another log", c.name(file))
	case int64(len(c.files[file])) < l.Size:
		return fmt.Errorf("%s has been cut short", c.name(file))
	default:
		return nil
	}
}

func (c Contents) name(file int) string {
	return filepath.Base(Paths(c.path)[file])
}
