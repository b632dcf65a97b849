package commitlog

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	log.Reserve()
	must(t, log.SetNeeded(true))
	for _, record := range records {
		must(t, log.Append([]byte(record)))
	}
	must(t, log.Close())
	return path
}

func resume(t *testing.T, path string, released int64) (*Log, []Record) {
	t.Helper()
	contents, err := Read(path)
	must(t, err)
	records, err := contents.Records(id, released)
	must(t, err)
	log, err := Resume(contents, id, released, records)
	must(t, err)
	return log, records
}

func recoverTexts(t *testing.T, path string) (*Log, []string) {
	t.Helper()
	log, records := resume(t, path, 0)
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
	must(t, os.WriteFile(Paths(path)[0], change(contents.files[0]), 0o600))
}

func TestEveryUnreleasedRecordIsRecovered(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), logOf(t)
	log, _ := resume(t, path, 0)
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
			log, records = resume(t, path, released)
			if !slices.EqualFunc(records, kept, func(r Record, data []byte) bool { return bytes.Equal(r.Data, data) }) {
				t.Fatalf("in turn %d, the %d records recovered are not the %d that were kept", turn, len(records), len(kept))
			}
		default:
			// With few sizes, new records often end where an old one begins.
			data := bytes.Repeat([]byte{byte(turn)}, []int{1, 4, 20}[random.IntN(3)]<<14-headBytes)
			must(t, log.Append(data))
			kept, written = append(kept, data), written+len(data)
		}
	}
	must(t, log.Close())

	contents, err := Read(path)
	must(t, err)
	if size := len(contents.files[0]) + len(contents.files[1]); size > written/3 {
		t.Errorf("the files have %d bytes after records of %d, so they are hardly used again", size, written)
	}
}

func TestATornRecordIsDroppedAndReplaced(t *testing.T) {
	const first, torn = "first", "the torn record"
	start := labelBytes + headBytes + len(first)
	end := start + headBytes + len(torn)
	path := logOf(t, first, torn)
	whole, err := Read(path)
	must(t, err)
	for cut := start; cut < end; cut += 3 {
		for _, tear := range []func([]byte) []byte{
			func(file []byte) []byte { clear(file[cut:]); return file },
			func(file []byte) []byte { clear(file[start : cut+1]); return file },
		} {
			must(t, os.WriteFile(Paths(path)[0], tear(slices.Clone(whole.files[0])), 0o600))
			log, _ := recoverTexts(t, path)
			must(t, log.Append([]byte("next")))

			if _, got := recoverTexts(t, path); !slices.Equal(got, []string{first, "next"}) {
				t.Fatalf("torn at byte %d, the log has %q", cut, got)
			}
		}
	}
}

func TestDamageIsFoundAndNamed(t *testing.T) {
	const second = labelBytes + headBytes + len("first")
	for _, c := range []struct {
		change func(file []byte) []byte
		want   string
		left   int
	}{
		{func(file []byte) []byte { file[second+headBytes]++; return file }, "record 2 is damaged", 1},
		{func(file []byte) []byte { file[second+lengthAt+2]++; return file }, "record 2 is damaged", 1},
		{func(file []byte) []byte { clear(file[labelBytes : second+headBytes]); return file }, "record 1 is damaged", 0},
		{func(file []byte) []byte { clear(file[:4096]); return file }, "log0 is damaged", 0},
		{func(file []byte) []byte { return file[:0] }, "log0 is damaged", 0},
		{func(file []byte) []byte { return file[:second] }, "log0 has been cut short", 1},
	} {
		path := logOf(t, "first", "second", "third")
		changeFirstFile(t, path, c.change)
		contents, err := Read(path)
		must(t, err)
		if records, err := contents.Records(id, 0); err == nil || !strings.Contains(err.Error(), c.want) || len(records) != c.left {
			t.Errorf("got %d records and %v, want %d and %q", len(records), err, c.left, c.want)
		}
	}
}

func TestDamageToAReleasedRecordDoesNotMatter(t *testing.T) {
	path := logOf(t, "first", "second", "third")
	changeFirstFile(t, path, func(file []byte) []byte { return bytes.Replace(file, []byte("second"), []byte("SECOND"), 1) })
	log, records := resume(t, path, 2)
	must(t, log.Close())
	if len(records) != 1 {
		t.Errorf("got %d records, want the third", len(records))
	}
}

func TestAnotherLogOrAMissingFileIsAnError(t *testing.T) {
	path := logOf(t, "first")
	wantError := func(id ID, want string) {
		t.Helper()
		contents, err := Read(path)
		must(t, err)
		if _, err := contents.Records(id, 0); err == nil || err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantError(id+2, "log0 is of another log")
	must(t, os.Remove(Paths(path)[1]))
	wantError(id, "log1 is missing")
}

func TestRecordsThatAreNeededAgainAreNotOverwritten(t *testing.T) {
	const perFile = 4
	path, data := logOf(t), make([]byte, switchBytes/perFile)
	log, _ := resume(t, path, 0)
	for number := range int64(2*perFile + 1) {
		must(t, log.Append(data))
		log.Release(number)
	}
	must(t, log.Close())

	// The last record has replaced the first, and the store has gone back to just after that one.
	log, _ = resume(t, path, 1)
	must(t, log.Append(data))
	must(t, log.Close())

	log, records := resume(t, path, 1)
	must(t, log.Close())
	if want := 2*perFile + 1; len(records) != want {
		t.Errorf("got %d records, want %d", len(records), want)
	}
}
