package commitlog

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"slices"
)

// A frame is a header and then the record's data. The header is little-endian, and its checksum
// covers the log's id and the rest of the frame.
const (
	checksumAt  = 0
	lengthAt    = 4
	numberAt    = 8
	headerBytes = 16
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Record is what one Append stored.
type Record struct {
	Number int64
	Data   []byte

	// file and end say where its frame ends.
	file int
	end  int64
}

func appendFrame(buffer []byte, id ID, number int64, data []byte) []byte {
	var header [headerBytes]byte
	binary.LittleEndian.PutUint32(header[lengthAt:], uint32(len(data))) //nolint:gosec // A record has a few megabytes at most.
	binary.LittleEndian.PutUint64(header[numberAt:], uint64(number))    //nolint:gosec // It is positive.
	start := len(buffer)
	buffer = append(append(buffer, header[:]...), data...)
	frame := buffer[start:]
	binary.LittleEndian.PutUint32(frame[checksumAt:], checksum(id, frame))
	return buffer
}

func checksum(id ID, frame []byte) uint32 {
	return crc32.Update(uint32(id), castagnoli, frame[lengthAt:])
}

// Contents are the bytes of a log's files.
type Contents [2][]byte

// Read reads the log at path, which another process may be appending to. A missing file counts as empty.
func Read(path string) (contents Contents, err error) {
	for i, name := range Paths(path) {
		contents[i], err = os.ReadFile(name) //nolint:gosec // The operator chooses the path.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Contents{}, err
		}
	}
	return contents, nil
}

// Records returns the records that follow a number without a gap. If there are more after a gap, whole is false:
// the log is damaged, or was appended to while it was read.
func (c Contents) Records(id ID, after int64) (records []Record, whole bool) {
	records = slices.DeleteFunc(append(c.scan(0, id), c.scan(1, id)...), func(r Record) bool { return r.Number <= after })
	slices.SortFunc(records, func(a, b Record) int { return cmp.Compare(a.Number, b.Number) })
	for i, record := range records {
		if record.Number != after+int64(i)+1 {
			return records[:i], false
		}
	}
	return records, true
}

// scan returns the intact records of one file, among which may be some of its earlier use.
// It steps over a frame with a wrong checksum, since an intact one after it tells damage from a torn write.
func (c Contents) scan(file int, id ID) (records []Record) {
	for rest := c[file]; len(rest) >= headerBytes; {
		size := headerBytes + int64(binary.LittleEndian.Uint32(rest[lengthAt:]))
		number := int64(binary.LittleEndian.Uint64(rest[numberAt:])) //nolint:gosec // The checksum decides whether it is a number.
		if number == 0 || size > int64(len(rest)) {
			break
		}
		frame := rest[:size]
		rest = rest[size:]
		if binary.LittleEndian.Uint32(frame[checksumAt:]) == checksum(id, frame) {
			records = append(records, Record{Number: number, Data: frame[headerBytes:], file: file, end: int64(len(c[file]) - len(rest))})
		}
	}
	return records
}
