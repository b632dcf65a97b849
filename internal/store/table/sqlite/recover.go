package sqlite

import (
	"database/sql/driver"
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
// After a crash it writes nothing, so it works on a full disk.
func openLog(writer *conn, path string, logged commitlog.Contents) (*commitlog.Log, pending, error) {
	mark, err := writer.readMark()
	if err != nil {
		return nil, pending{}, err
	}
	if mark == nil {
		log, err := createLog(writer, path)
		return log, newPending(), err
	}
	records, err := logged.Records(mark.id, mark.flushed)
	if err != nil {
		return nil, pending{}, fmt.Errorf("its latest writes cannot be read from its commit log, as %w; "+
			"restore the whole folder, or do without those writes by serving a copy made with `perdura backup`", err)
	}
	recovered, err := replay(mark.flushed, records)
	if err != nil {
		return nil, pending{}, err
	}
	// The last flush may have been written and never synced, and its records are about to be overwritten.
	if err := fsync.File(path + walSuffix); err != nil {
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
	// A reader in another process can keep the mark from being copied out of the WAL. Then checkBelongsTo has nothing to go by.
	inFile := false
	if err = writer.writeMark(id); err == nil {
		err = writer.query("PRAGMA wal_checkpoint(PASSIVE)", func(values []driver.Value) bool {
			busy, frames, copied := column[int64](values, 0), column[int64](values, 1), column[int64](values, 2)
			inFile = busy == 0 && copied == frames
			return false
		})
	}
	if err == nil {
		log.Reserve()
		err = log.SetNeeded(inFile)
	}
	if err != nil {
		return nil, errors.Join(err, log.Close())
	}
	return log, nil
}
