package commitlog

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const id ID = 7

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// logOf leaves a closed log with the records.
func logOf(t *testing.T, records ...string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "log")
	log, err := Create(path, id)
	must(t, err)
	for _, record := range records {
		must(t, log.Append([]byte(record)))
	}
	must(t, log.Close())
	return path
}

func recoverTexts(t *testing.T, path string, id ID) (*Log, []string) {
	t.Helper()
	log, records, err := Recover(path, id, 0)
	must(t, err)
	t.Cleanup(func() { must(t, log.Close()) })
	var texts []string
	for _, record := range records {
		texts = append(texts, string(record.Data))
	}
	return log, texts
}

func changeFirstFile(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	contents, err := Read(path)
	must(t, err)
	must(t, os.WriteFile(Paths(path)[0], change(contents[0]), 0o600))
}

func TestEveryUnreleasedRecordIsRecovered(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), logOf(t)
	log, _, err := Recover(path, id, 0)
	must(t, err)
	var released int64
	var kept [][]byte
	written := 0
	for turn := range 300 {
		switch random.IntN(10) {
		case 0, 1:
			count := random.IntN(len(kept) + 1)
			released, kept = released+int64(count), kept[count:]
			log.Release(released)
		case 2:
			must(t, log.Close())
			var records []Record
			log, records, err = Recover(path, id, released)
			must(t, err)
			if !slices.EqualFunc(records, kept, func(r Record, data []byte) bool { return bytes.Equal(r.Data, data) }) {
				t.Fatalf("in turn %d, the %d records recovered are not the %d that were kept", turn, len(records), len(kept))
			}
		default:
			// With few sizes, new records often end where an old one begins.
			data := bytes.Repeat([]byte{byte(turn)}, []int{1, 4, 20}[random.IntN(3)]<<14-headerBytes)
			must(t, log.Append(data))
			kept, written = append(kept, data), written+len(data)
		}
	}
	must(t, log.Close())

	contents, err := Read(path)
	must(t, err)
	if size := len(contents[0]) + len(contents[1]); size > written/3 {
		t.Errorf("the files have %d bytes after records of %d, so they are hardly used again", size, written)
	}
}

func TestATornRecordIsDroppedAndReplaced(t *testing.T) {
	const first, torn = "first", "the torn record"
	start, end := headerBytes+len(first), 2*headerBytes+len(first)+len(torn)
	path := logOf(t, first, torn)
	whole, err := Read(path)
	must(t, err)
	for cut := start; cut < end; cut++ {
		for _, tear := range []func([]byte) []byte{
			func(file []byte) []byte { return file[:cut] },
			func(file []byte) []byte { clear(file[cut:]); return file },
			func(file []byte) []byte { clear(file[start : cut+1]); return file },
		} {
			must(t, os.WriteFile(Paths(path)[0], tear(slices.Clone(whole[0][:end+100])), 0o600))
			log, _ := recoverTexts(t, path, id)
			must(t, log.Append([]byte("next")))

			if _, got := recoverTexts(t, path, id); !slices.Equal(got, []string{first, "next"}) {
				t.Fatalf("torn at byte %d, the log has %q", cut, got)
			}
		}
	}
}

func TestDamageBeforeTheLastRecordIsAnError(t *testing.T) {
	path := logOf(t, "first", "second", "third")
	changeFirstFile(t, path, func(file []byte) []byte { return bytes.Replace(file, []byte("second"), []byte("SECOND"), 1) })

	if _, _, err := Recover(path, id, 0); !errors.Is(err, ErrDamaged) {
		t.Errorf("Recover = %v, want ErrDamaged", err)
	}
	contents, err := Read(path)
	must(t, err)
	if records, whole := contents.Records(id, 0); whole || len(records) != 1 {
		t.Errorf("got %d records and whole is %v, want the first alone", len(records), whole)
	}
	if records, whole := contents.Records(id, 2); !whole || len(records) != 1 {
		t.Errorf("got %d records and whole is %v; damage to a released record does not matter", len(records), whole)
	}
}

func TestTheRecordsOfAnotherLogAreIgnored(t *testing.T) {
	if _, got := recoverTexts(t, logOf(t, "first"), id+1); len(got) > 0 {
		t.Errorf("got %q", got)
	}
}

func TestAMissingFileIsAnError(t *testing.T) {
	for file := range 2 {
		path := logOf(t, "first")
		must(t, os.Remove(Paths(path)[file]))
		if _, _, err := Recover(path, id, 0); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("without file %d, Recover = %v", file, err)
		}
	}
}
