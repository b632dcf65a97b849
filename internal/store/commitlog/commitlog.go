// Package commitlog makes numbered records durable with one write and one sync each,
// and keeps them until their owner has stored them elsewhere.
//
// The log is two files, which are filled in turn and overwritten, because a sync that
// extends a file takes much longer than one that does not. A file is used again
// only once all of its records have been released.
package commitlog

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/perdura/perdura/internal/base/fsync"
)

const (
	// reservedBytes is the size that each file is given. It grows if the other is not released in time.
	reservedBytes = 2 << 20
	// switchBytes is how much of a file is filled before the log turns to the other.
	switchBytes = reservedBytes * 3 / 4
)

// ErrDamaged reports that a record is missing or unreadable, and that later ones are not.
var ErrDamaged = errors.New("a record is damaged")

// ID tells a log from earlier ones at the same path. It is random, so that no record's contents can pose as a record.
type ID uint32

// Log appends records. It serves one goroutine at a time.
type Log struct {
	id             ID
	current, other *segment
	// last and released are the numbers of the latest record, and of the latest that is no longer needed.
	last, released int64
	buffer         []byte
}

// segment is one of the two files.
type segment struct {
	file *os.File
	// end is where the next record goes, and last is the number of the one before it.
	end, last int64
}

// Paths returns the files of the log at path.
func Paths(path string) [2]string {
	return [2]string{path + "0", path + "1"}
}

// Create returns an empty log, whose first record gets the number 1. Its files are private to the user.
// The id must be new.
func Create(path string, id ID) (*Log, error) {
	log, err := openFiles(path, id, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	log.current.reserve()
	log.other.reserve()
	if err := fsync.Folder(filepath.Dir(path)); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// Recover opens a log that was left behind, and returns the records after the released one, in order.
// A record whose Append did not succeed may be the last of them. It is an error if one is missing before that.
func Recover(path string, id ID, released int64) (*Log, []Record, error) {
	contents, err := Read(path)
	if err != nil {
		return nil, nil, err
	}
	records, whole := contents.Records(id, released)
	if !whole {
		return nil, nil, ErrDamaged
	}
	log, err := openFiles(path, id, 0)
	if err != nil {
		return nil, nil, err
	}
	log.last, log.released = released+int64(len(records)), released
	segments := [2]*segment{log.current, log.other}
	for _, record := range records {
		log.current, log.other = segments[record.file], segments[1-record.file]
		log.current.end, log.current.last = record.end, record.Number
	}
	// The last record may have been written and never synced, and is about to be relied on.
	if err := fsync.Data(log.current.file); err != nil {
		return nil, nil, errors.Join(err, log.Close())
	}
	return log, records, nil
}

func openFiles(path string, id ID, flags int) (*Log, error) {
	paths := Paths(path)
	first, err := os.OpenFile(paths[0], os.O_WRONLY|flags, 0o600)
	if err != nil {
		return nil, err
	}
	second, err := os.OpenFile(paths[1], os.O_WRONLY|flags, 0o600)
	if err != nil {
		return nil, errors.Join(err, first.Close())
	}
	return &Log{id: id, current: &segment{file: first}, other: &segment{file: second}}, nil
}

// reserve fills a new file with zeros. If that fails, as on a full disk, it costs only speed.
func (s *segment) reserve() {
	// After larger writes, Linux keeps the file in larger units, which makes each small write slower.
	zeros := make([]byte, 16<<10)
	for range reservedBytes / len(zeros) {
		_, _ = s.file.Write(zeros)
	}
	_ = fsync.Data(s.file)
}

// Append makes a record durable. After an error the record may still be recovered,
// but only until the next Append succeeds, which takes its place and its number.
func (l *Log) Append(data []byte) error {
	l.buffer = appendFrame(l.buffer[:0], l.id, l.last+1, data)
	if _, err := l.current.file.WriteAt(l.buffer, l.current.end); err != nil {
		return err
	}
	if err := fsync.Data(l.current.file); err != nil {
		return err
	}
	l.last++
	l.current.end += int64(len(l.buffer))
	l.current.last = l.last

	if l.current.end >= switchBytes && l.other.last <= l.released {
		l.current, l.other = l.other, l.current
		l.current.end = 0
	}
	return nil
}

// Release lets the records up to a number be overwritten.
func (l *Log) Release(number int64) {
	l.released = number
}

// Close leaves the files for Recover.
func (l *Log) Close() error {
	return errors.Join(l.current.file.Close(), l.other.file.Close())
}

// Remove deletes the files of a closed log.
func (l *Log) Remove() error {
	return errors.Join(os.Remove(l.current.file.Name()), os.Remove(l.other.file.Name()))
}
