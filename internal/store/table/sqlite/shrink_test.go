package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/perdura/perdura/internal/store/table"
)

func TestTheFileShrinksAfterDeletions(t *testing.T) {
	for _, incremental := range []bool{true, false} {
		t.Run(fmt.Sprint("incremental ", incremental), func(t *testing.T) {
			noError := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			path := filepath.Join(t.TempDir(), "perdura.db")
			if !incremental {
				c, err := connect(path, createSchema)
				noError(err)
				noError(c.close())
			}
			db, err := Open(path)
			noError(err)
			defer db.Close()
			data := bytes.Repeat([]byte("data"), 25_000)

			for round := range 2 {
				noError(db.writer.use(t.Context(), func(c *conn) error {
					s, err := c.space()
					if s.incremental != (incremental || round > 0) {
						err = errors.Join(err, fmt.Errorf("in round %d the file is %+v", round, s))
					}
					return err
				}))
				var keys []table.Key
				for i := range 80 {
					keys = append(keys, table.Key{Partition: fmt.Sprint(round), Sort: fmt.Sprint(i)})
					noError(db.Write(t.Context(), table.Put(table.Item{Key: keys[i], Data: data}, table.Absent)))
				}
				noError(db.Purge(t.Context(), keys[:79]))
				noError(db.Shrink(t.Context()))

				file, err := os.Stat(path)
				noError(err)
				kept, err := db.Get(t.Context(), keys[79])
				noError(err)
				if file.Size() > 1<<20 || !bytes.Equal(kept.Data, data) {
					t.Errorf("in round %d the file has %d bytes, and the kept item %d", round, file.Size(), len(kept.Data))
				}
			}
		})
	}
}
