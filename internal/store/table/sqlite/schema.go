package sqlite

import (
	"database/sql/driver"
	"errors"
	"fmt"
)

const (
	applicationID = 0x50445241 // "PDRA"
	// schemaVersion is that of a database that holds all of its items.
	schemaVersion = 1
	// loggedVersion is that of one that needs its commit log, so that a release which knows of none refuses it.
	loggedVersion = 2
)

// Rows are appended in order of arrival, so a flush of writes to many partitions
// scatters only over the small key index. Data comes last, so that the other
// columns are reached without following a large item's overflow pages.
const schema = `
CREATE TABLE items (
	key     TEXT NOT NULL UNIQUE,
	version TEXT NOT NULL,
	index0  TEXT,
	index1  TEXT,
	index2  TEXT,
	data    BLOB
);
CREATE INDEX items_index0 ON items (index0) WHERE index0 IS NOT NULL;
CREATE INDEX items_index1 ON items (index1) WHERE index1 IS NOT NULL;
CREATE INDEX items_index2 ON items (index2) WHERE index2 IS NOT NULL;
`

// checkSchema accepts an empty database, or one that this version of the package made.
func checkSchema(c *conn) error {
	const query = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`
	var application, version, objects int64
	err := c.query(query, func(row []driver.Value) bool {
		application, version, objects = column[int64](row, 0), column[int64](row, 1), column[int64](row, 2)
		return false
	})
	switch {
	case err != nil || objects == 0:
		return err
	case application != applicationID:
		return errors.New("not a Perdura database")
	case version > loggedVersion:
		return fmt.Errorf("its format is version %d and this program reads version %d: use a newer Perdura", version, loggedVersion)
	}
	return nil
}

// createSchema writes nothing to a database that has its schema, so one that has crashed on a full disk can still be opened.
func createSchema(c *conn) error {
	exists := false
	err := c.query("SELECT 1 FROM sqlite_schema", func([]driver.Value) bool {
		exists = true
		return false
	})
	if err != nil || exists {
		return err
	}
	return c.run(fmt.Sprintf("BEGIN IMMEDIATE; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		schema, applicationID, schemaVersion))
}
