// Package commitlog makes numbered records durable with one write and one sync each,
// and keeps them until their owner has stored them elsewhere.
//
// The log is two files, which are filled in turn and overwritten, because a sync that
// extends a file takes much longer than one that does not. A file is used again
// only once all of its records have been released.
package commitlog

import (
	"errors"
	"math/rand/v2"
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

// ID tells a log from earlier ones at the same path. It is random, so that no record's contents can pose as a record.
type ID uint32

// NewID returns an id whose first byte is not zero, so that it is quick to search for among the zeros of a new file.
func NewID() ID {
	return ID(rand.Uint32() | 1) //nolint:gosec // This source is seeded by the system, and is not predictable.
}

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
	file  *os.File
	label label
	// end is where the next record goes, and last is the number of the one before it.
	end, last int64
}

// Paths returns the files of the log at path.
func Paths(path string) [2]string {
	return [2]string{path + "0", path + "1"}
}

// Create returns an empty log, whose first record gets the number 1. Its files are private to the user.
func Create(path string, id ID) (*Log, error) {
	log, err := openFiles(path, id, os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(log.SetNeeded(false), fsync.Folder(filepath.Dir(path))); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}

// Resume opens a log that was left behind, given what Contents.Records returned without an error for the released number.
func Resume(contents Contents, id ID, released int64, records []Record) (*Log, error) {
	log, err := openFiles(contents.path, id, 0)
	if err != nil {
		return nil, err
	}
	log.last, log.released = released+int64(len(records)), released
	segments := log.segments()
	for i, s := range segments {
		s.label, _, _ = readLabel(contents.files[i])
	}
	for _, record := range records {
		log.current, log.other = segments[record.file], segments[1-record.file]
		// If the owner's store has lost records again, older ones can lie behind newer ones.
		log.current.end, log.current.last = max(log.current.end, record.end), record.Number
	}
	// The last record may never have been synced, and is about to be relied on. After a sync that failed, only a new write reaches the disk.
	if len(records) > 0 {
		last := records[len(records)-1]
		frame := appendFrame(nil, id, last.Number, last.Data)
		_, _ = log.current.file.WriteAt(frame, last.end-int64(len(frame))) // A full disk must not prevent reads.
	}
	if err := fsync.Data(log.current.file); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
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
	return &Log{id: id, current: &segment{file: first, end: labelBytes}, other: &segment{file: second, end: labelBytes}}, nil
}

func (l *Log) segments() [2]*segment {
	return [2]*segment{l.current, l.other}
}

// Reserve gives the files of an empty log their size. Where the disk has no room for that, they stay as they are.
// From the next SetNeeded on, a file that is shorter counts as damaged.
func (l *Log) Reserve() {
	const unit = 16 << 10
	zeros := make([]byte, unit)
	for _, s := range l.segments() {
		_, err := s.file.WriteAt(zeros[labelBytes:], labelBytes)
		for at := int64(unit); at < reservedBytes && err == nil; at += unit {
			_, err = s.file.WriteAt(zeros, at)
		}
		if err == nil && fsync.Data(s.file) == nil {
			s.label.Size = reservedBytes
		} else {
			// It costs only speed, and the room is better left to others.
			_ = s.file.Truncate(labelBytes)
		}
	}
}

// SetNeeded notes in the files whether their owner's store depends on them. The owner can then tell
// a log that was merely left over from one whose store has been lost or replaced.
func (l *Log) SetNeeded(needed bool) error {
	for _, s := range l.segments() {
		s.label.Needed = needed
		if _, err := s.file.WriteAt(s.label.frame(l.id), 0); err != nil {
			return err
		}
		if err := fsync.Data(s.file); err != nil {
			return err
		}
	}
	return nil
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
		l.current.end = labelBytes
	}
	return nil
}

// Release lets the records up to a number be overwritten.
func (l *Log) Release(number int64) {
	l.released = number
}

// Close leaves the files for Resume.
func (l *Log) Close() error {
	return errors.Join(l.current.file.Close(), l.other.file.Close())
}

// Remove deletes the files of a closed log.
func (l *Log) Remove() error {
	return errors.Join(os.Remove(l.current.file.Name()), os.Remove(l.other.file.Name()))
}
