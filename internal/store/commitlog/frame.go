package commitlog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
)

// A frame is a head and then data. The head is little-endian, and its checksum covers all that follows it.
// The log's id comes first, so that the frames after a damaged place can be found.
const (
	idAt       = 0
	checksumAt = 4
	lengthAt   = 8
	numberAt   = 12
	headBytes  = 20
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
	var head [headBytes]byte
	binary.LittleEndian.PutUint32(head[idAt:], uint32(id))
	binary.LittleEndian.PutUint32(head[lengthAt:], uint32(len(data))) //nolint:gosec // A record has a few megabytes at most.
	binary.LittleEndian.PutUint64(head[numberAt:], uint64(number))    //nolint:gosec // It is not negative.
	start := len(buffer)
	buffer = append(append(buffer, head[:]...), data...)
	frame := buffer[start:]
	binary.LittleEndian.PutUint32(frame[checksumAt:], crc32.Checksum(frame[lengthAt:], castagnoli))
	return buffer
}

// readFrame returns the record at the start of some bytes, if that is intact.
func readFrame(rest []byte) (_ Record, intact bool) {
	if len(rest) < headBytes {
		return Record{}, false
	}
	end := headBytes + int64(binary.LittleEndian.Uint32(rest[lengthAt:]))
	if end > int64(len(rest)) || binary.LittleEndian.Uint32(rest[checksumAt:]) != crc32.Checksum(rest[lengthAt:end], castagnoli) {
		return Record{}, false
	}
	number := int64(binary.LittleEndian.Uint64(rest[numberAt:])) //nolint:gosec // It was an int64.
	return Record{Number: number, Data: rest[headBytes:end], end: end}, true
}

// frames yields the intact records of a log anywhere in a file, those of the file's earlier use too.
func frames(file []byte, id ID) iter.Seq[Record] {
	marker := binary.LittleEndian.AppendUint32(nil, uint32(id))
	return func(yield func(Record) bool) {
		for at := int64(0); ; {
			gap := bytes.Index(file[at:], marker)
			if gap < 0 {
				return
			}
			at += int64(gap)
			record, intact := readFrame(file[at:])
			if !intact {
				at++
				continue
			}
			at += record.end
			if record.end = at; !yield(record) {
				return
			}
		}
	}
}

// label is the first frame of each file, with the number 0.
type label struct {
	// Size is the least that the file has.
	Size int64
	// Needed is as in Log.SetNeeded.
	Needed bool
}

const labelBytes = headBytes + 9

func (l label) frame(id ID) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, l) // Its fields have fixed sizes.
	return appendFrame(nil, id, 0, data)
}

func readLabel(file []byte) (l label, id ID, intact bool) {
	record, intact := readFrame(file)
	if !intact || record.Number != 0 {
		return label{}, 0, false
	}
	_, err := binary.Decode(record.Data, binary.LittleEndian, &l)
	return l, ID(binary.LittleEndian.Uint32(file[idAt:])), err == nil
}
