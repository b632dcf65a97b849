package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	modernc "modernc.org/sqlite"

	"github.com/perdura/perdura/internal/store/commitlog"
)

const readerCount = 4

// These are added to the name of a database for the files beside it.
const (
	logSuffix          = "-log"
	walSuffix          = "-wal"
	sharedMemorySuffix = "-shm"
)

// FileNames returns the name of a database, and those of the files that are beside it while it is open or after a crash.
func FileNames(database string) []string {
	logs := commitlog.Paths(database + logSuffix)
	return []string{database, database + walSuffix, database + sharedMemorySuffix, logs[0], logs[1]}
}

// files is what a table on disk has, and one in memory lacks.
type files struct {
	// database is the real path.
	database string
	log      *commitlog.Log
}

func openFiles(path string) (*Table, error) {
	logged, err := readLog(path)
	if err == nil {
		err = checkBelongsTo(path, logged)
	}
	if err == nil {
		path, err = createPrivately(path)
	}
	if err != nil {
		return nil, err
	}
	// Unlike fsync, fdatasync does not wait for timestamps. Where it is missing, SQLite keeps its own choice.
	_, _ = modernc.Fdatasync(true)

	writer, err := connect(uriOf(path), checkSchema, startWAL, createSchema)
	if err != nil {
		return nil, err
	}
	conns := []*conn{writer}
	for range 1 + readerCount {
		reader, err := connect(uriOf(path), forbidWrites)
		if err != nil {
			return nil, errors.Join(err, closeAll(conns))
		}
		conns = append(conns, reader)
	}
	log, recovered, err := openLog(writer, path, logged)
	if err != nil {
		return nil, errors.Join(err, closeAll(conns))
	}

	t := newTable(recovered, (*Table).closeFiles)
	t.writer, t.checker, t.readers = newPool(writer), newPool(conns[1]), newPool(conns[2:]...)
	t.files = &files{database: path, log: log}
	return t, nil
}

// closeFiles leaves the database alone, with all items in it. If that fails, the commit log stays for the next Open.
func (t *Table) closeFiles() error {
	err := t.flush()
	if err == nil {
		err = t.files.log.SetNeeded(false)
	}
	if err = errors.Join(err, t.files.log.Close()); err == nil {
		err = t.writer.use(context.Background(), (*conn).removeMark)
	}
	if err == nil {
		err = t.files.log.Remove()
	}
	// The writer goes first, since whoever holds it may be waiting for the others.
	return errors.Join(err, t.writer.close(), t.checker.close(), t.readers.close())
}

// readLog reads the commit log beside a database, which need not exist.
func readLog(path string) (commitlog.Contents, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return commitlog.Read(path + logSuffix)
}

func uriOf(path string) string {
	return "file:" + url.PathEscape(path)
}

// createPrivately makes sure that the file exists, and returns its real path.
// SQLite would make it readable by all, and copies its mode to the files beside it.
func createPrivately(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// An existing file is not opened, because closing it would drop this process's locks on it.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // The operator chooses the path.
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func forbidWrites(c *conn) error {
	return c.run("PRAGMA query_only = ON")
}
