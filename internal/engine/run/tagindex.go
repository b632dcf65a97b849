package run

import (
	"maps"
	"strconv"
	"strings"

	"github.com/perdura/perdura/internal/store/table"
)

// Each tag of a run has an entry: an empty item in the run's partition, which exists for its index keys and is
// deleted with the run. Entries are written in one transaction with the header, when its tags change and when
// the run ends or restarts. So they have one class for all unfinished runs, and one for each way to end.
const (
	tagEntryPrefix  = "vtag"
	classUnfinished = "unfinished"
)

func (h *Header) tagClass() string {
	if h.Status.Ended() {
		return string(h.Status)
	}
	return classUnfinished
}

// tagPartition returns the function that names the partitions of a tag, in the class index and the due index alike.
func tagPartition(key, value string) func(shard, class string) string {
	return func(shard, class string) string {
		return "t" + shard + "#" + class + "#" + key + "=" + strings.TrimSpace(value)
	}
}

// tagEntryKey holds the run's id, as an index shows nothing of an item but its key.
func (h *Header) tagEntryKey(position int) table.Key {
	return table.Key{Partition: h.Partition(), Sort: tagEntryPrefix + strconv.Itoa(position) + "#" + h.ID}
}

// listedRunID returns the id of the run that a header or a tag's entry belongs to.
func listedRunID(item table.Key) string {
	if _, id, _ := strings.Cut(item.Sort, "#"); strings.HasPrefix(item.Sort, tagEntryPrefix) {
		return id
	}
	return runID(item)
}

func (h *Header) tagIndexKeys(key string) (keys [table.IndexCount]table.Key) {
	partition, sort := tagPartition(key, h.Tags[key])(h.shard(), h.tagClass()), h.Incarnation+"#"+h.Workflow
	if h.Status.Ended() {
		sort += "#" + string(h.Status) + "#" + string(h.Reason.Code) + "#" + h.FailureGroup()
		keys[dueIndex] = table.Key{Partition: partition, Sort: timeKey(h.Changed) + sort}
	}
	keys[classIndex] = table.Key{Partition: partition, Sort: sort}
	return keys
}

// retag returns the writes that bring the entries of previous up to date, if any are needed.
func (h *Header) retag(previous *Header) (writes []table.Write) {
	if maps.Equal(h.Tags, previous.Tags) && (len(h.Tags) == 0 || h.tagClass() == previous.tagClass()) {
		return nil
	}
	h.TagRevision = table.NewVersion()
	for position, key := range h.Tags.keys() {
		write := table.Write{Item: table.Item{Key: h.tagEntryKey(position), Version: h.TagRevision, Indexes: h.tagIndexKeys(key)}}
		if position < len(previous.Tags) {
			write.Expect = previous.TagRevision
		}
		writes = append(writes, write)
	}
	for position := len(h.Tags); position < len(previous.Tags); position++ {
		writes = append(writes, table.Delete(h.tagEntryKey(position), previous.TagRevision))
	}
	return writes
}

// tagRounds is classRounds for the entries of a tag.
func (f Filter) tagRounds() [][]string {
	unfinished, ended := []string{classUnfinished}, []string{string(Completed), string(Failed), string(Cancelled)}
	switch {
	case f.FailureGroup != "":
		return [][]string{{string(Failed)}}
	case f.Status.Ended():
		return [][]string{{string(f.Status)}}
	case f.byEnd():
		return [][]string{ended}
	case f.wantsUnfinished():
		return [][]string{unfinished}
	default:
		return [][]string{unfinished, ended, unfinished}
	}
}

func (f Filter) wantsUnfinished() bool {
	return f.Reason != "" || (f.Status != "" && !f.Status.Ended())
}
