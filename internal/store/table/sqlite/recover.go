package sqlite

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/perdura/perdura/internal/base/fsync"
	"github.com/perdura/perdura/internal/store/commitlog"
)

var errNotTheLogsDatabase = errors.New("the database is missing, or is not the one that the commit log beside it was written for")

// checkBelongsTo refuses a database that has been lost or replaced beside a commit log that is needed.
// It comes before SQLite opens the file, which would make a new database, or apply the WAL of another.
func checkBelongsTo(path string, logged commitlog.Contents) error {
	if !logged.Needed() {
		return nil
	}
	version, err := versionInFile(path)
	if err != nil || version == loggedVersion {
		return err
	}
	beside := FileNames(filepath.Base(path))[1:]
	return fmt.Errorf("%w; put that one back or, to do without its writes, move away %q", errNotTheLogsDatabase, beside)
}

// versionInFile returns the user_version in the header of a database, whatever its WAL says. Without a header, that is zero.
func versionInFile(path string) (uint32, error) {
	const userVersionAt = 60
	var version [4]byte
	file, err := os.Open(path) //nolint:gosec // The operator chooses the path.
	if err == nil {
		_, err = file.ReadAt(version[:], userVersionAt)
		err = errors.Join(err, file.Close())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) {
		return 0, nil
	}
	return binary.BigEndian.Uint32(version[:]), err
}

// openLog goes on with the commit log that the database needs, or else gives it a new one.
// After a crash it needs no room on the disk.
func openLog(writer *conn, path string, logged commitlog.Contents) (log *commitlog.Log, rows pending, _ error) {
	mark, err := writer.readMark()
	if err == nil {
		// The mark may have been written and never synced, and is about to be relied on.
		err = fsync.File(path + walSuffix)
	}
	switch {
	case err != nil:
	case mark == nil:
		rows = newPending()
		log, err = createLog(writer, path)
	default:
		log, rows, err = resumeLog(*mark, logged)
	}
	if err == nil && !logged.Needed() && writer.copyWAL() {
		// Without this, checkBelongsTo has nothing to go by, which is no reason not to start.
		_ = log.SetNeeded(true)
	}
	return log, rows, err
}

func resumeLog(mark logMark, logged commitlog.Contents) (*commitlog.Log, pending, error) {
	records, err := logged.Records(mark.id, mark.flushed)
	if err != nil {
		return nil, pending{}, fmt.Errorf("its latest writes cannot be read from its commit log, as %w; "+
			"restore the whole folder, or do without those writes by serving a copy made with `perdura backup`", err)
	}
	recovered, err := replay(mark.flushed, records)
	if err != nil {
		return nil, pending{}, err
	}
	log, err := commitlog.Resume(logged, mark.id, mark.flushed, records)
	return log, recovered, err
}

// createLog makes the log, and then the database's mark, so that a crash at any moment leaves files that can be opened.
func createLog(writer *conn, path string) (*commitlog.Log, error) {
	id := commitlog.NewID()
	log, err := commitlog.Create(path+logSuffix, id)
	if err != nil {
		return nil, err
	}
	if err := writer.writeMark(id); err != nil {
		return nil, errors.Join(err, log.Close())
	}
	log.Reserve()
	return log, nil
}
