package sqlite

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/perdura/perdura/internal/store/commitlog"
)

// IncompleteError reports a copy that has been made, but lacks the latest writes of its source.
type IncompleteError struct {
	Cause error
}

func (e *IncompleteError) Error() string {
	return "the copy lacks the latest writes, as " + e.Cause.Error()
}

// Copy writes the table at path, as it was at one moment during the call, to the new file target, and syncs that.
// The target needs no other file. Another process may be using the table, and is not held up.
// With an *IncompleteError, the target has the table as it was at an earlier moment.
func Copy(path, target string) (err error) {
	// A log that changes while it is read can seem damaged, but not time after time.
	const tries = 5
	for try := 1; ; try++ {
		err = copyOnce(path, target)
		_, isIncomplete := errors.AsType[*IncompleteError](err)
		if try == tries || !isIncomplete && !errors.Is(err, errNotTheLogsDatabase) {
			break
		}
		_ = os.Remove(target) // If it stays, the next try says so.
	}
	if err != nil {
		return fmt.Errorf("copy database %s: %w", path, err)
	}
	return nil
}

func copyOnce(path, target string) error {
	// The log is read first. Whatever is overwritten in it by then has been flushed, and so is in the database.
	logged, err := readLog(path)
	if err == nil {
		err = checkBelongsTo(path, logged)
	}
	if err != nil {
		return err
	}
	source, err := connect(uriOf(path)+"?mode=ro", checkSchema)
	if err != nil {
		return err
	}
	if target, err = createPrivately(target); err == nil {
		err = source.run("VACUUM INTO ?", target)
	}
	if err = errors.Join(err, source.close()); err != nil {
		return err
	}
	copied, err := connect(uriOf(target))
	if err != nil {
		return err
	}
	err = copied.absorb(logged)
	return cmp.Or(copied.close(), err)
}

// absorb stores the records of its commit log that a database lacks, up to any gap, after which it needs no log.
func (c *conn) absorb(logged commitlog.Contents) error {
	mark, err := c.readMark()
	if err != nil || mark == nil {
		return err
	}
	records, damage := logged.Records(mark.id, mark.flushed)
	missing, err := replay(mark.flushed, records)
	if err == nil {
		err = c.storeLogged(missing)
	}
	if err == nil {
		err = c.removeMark()
	}
	if err == nil && damage != nil {
		return &IncompleteError{Cause: damage}
	}
	return err
}
