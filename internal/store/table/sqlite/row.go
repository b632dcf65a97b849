package sqlite

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/perdura/perdura/internal/store/table"
)

// row is an item as it is stored, or the absence of one. It does not change once it is made.
type row struct {
	key string
	// version is table.Absent if the key has no item.
	version table.Version
	// indexes are empty where the item is left out.
	indexes [table.IndexCount]string
	data    []byte

	// commit is the number of the commit that wrote a pending row.
	commit int64
}

const (
	rowColumns  = "key, version, index0, index1, index2, data"
	columnCount = 3 + table.IndexCount
)

// separator joins the parts of a key into one column, which is cheaper to bind and
// compare than two. It occurs in no UTF-8 text, and sorts after every byte that does.
const separator = "\xff"

func encodeKey(key table.Key) string {
	return key.Partition + separator + key.Sort
}

func decodeKey(encoded string) table.Key {
	partition, sort, _ := strings.Cut(encoded, separator)
	return table.Key{Partition: partition, Sort: sort}
}

// rowOf returns what a write leaves at its key.
func rowOf(write *table.Write) *row {
	r := &row{key: encodeKey(write.Item.Key)}
	if write.Delete {
		return r
	}
	r.version, r.data = write.Item.Version, bytes.Clone(write.Item.Data)
	for index, key := range write.Item.Indexes {
		if key != (table.Key{}) {
			r.indexes[index] = encodeKey(key)
		}
	}
	return r
}

func (r *row) exists() bool {
	return r.version != table.Absent
}

// item returns a copy that the caller may change, or the zero item if there is none.
func (r *row) item() table.Item {
	if !r.exists() {
		return table.Item{}
	}
	item := table.Item{Key: decodeKey(r.key), Version: r.version, Data: bytes.Clone(r.data)}
	for index, key := range r.indexes {
		item.Indexes[index] = decodeKey(key)
	}
	return item
}

// scanRow reads the values of rowColumns.
func scanRow(values []driver.Value) *row {
	r := &row{key: column[string](values, 0), version: table.Version(column[string](values, 1)), data: column[[]byte](values, 5)}
	for index := range r.indexes {
		r.indexes[index] = column[string](values, 2+index)
	}
	return r
}

// appendValues adds the values of rowColumns. NULL keeps a row out of an index.
func (r *row) appendValues(values []driver.Value) []driver.Value {
	values = append(values, r.key, string(r.version))
	for _, key := range r.indexes {
		if key == "" {
			values = append(values, nil)
		} else {
			values = append(values, key)
		}
	}
	return append(values, r.data)
}

// column returns one of the values, or the zero value for NULL.
func column[T any](values []driver.Value, position int) T {
	value, _ := values[position].(T)
	return value
}

// appendTo adds the row to a record of the commit log: each of rowColumns after its length, as a varint.
func (r *row) appendTo(record []byte) []byte {
	record = appendField(record, r.key)
	record = appendField(record, r.version)
	for _, key := range r.indexes {
		record = appendField(record, key)
	}
	return appendField(record, r.data)
}

func appendField[T ~string | []byte](record []byte, field T) []byte {
	return append(binary.AppendUvarint(record, uint64(len(field))), field...)
}

// cutRow reads the first row of a record, and returns the rest. The row's data is a part of the record.
func cutRow(record []byte) (*row, []byte, error) {
	var fields [columnCount][]byte
	for i := range fields {
		length, lengthBytes := binary.Uvarint(record)
		if lengthBytes <= 0 || length > uint64(len(record[lengthBytes:])) {
			return nil, nil, errors.New("its commit log has a record that cannot be read")
		}
		record = record[lengthBytes:]
		fields[i], record = record[:length], record[length:]
	}
	r := &row{key: string(fields[0]), version: table.Version(fields[1]), data: fields[len(fields)-1]}
	for index := range r.indexes {
		r.indexes[index] = string(fields[2+index])
	}
	return r, record, nil
}
