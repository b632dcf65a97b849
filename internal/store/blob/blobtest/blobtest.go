// Package blobtest is the conformance suite that every blob adapter passes.
package blobtest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/perdura/perdura/internal/store/blob"
)

// Run checks an adapter against the contract of blob.Store. Each case calls open
// once and works under a prefix of its own, so open may return a shared store.
func Run(t *testing.T, open func(t *testing.T) blob.Store) {
	t.Helper()
	cases := []struct {
		name string
		run  func(fixture)
	}{
		{"RoundTrip", testRoundTrip},
		{"NoAliasing", testNoAliasing},
		{"NotFound", testNotFound},
		{"AtomicReplace", testAtomicReplace},
		{"Link", testLink},
		{"List", testList},
		{"Delete", testDelete},
		{"DeletePrefix", testDeletePrefix},
		{"LongestKey", testLongestKey},
		{"InvalidKeys", testInvalidKeys},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			c.run(fixture{T: t, store: open(t), root: strings.ToLower(rand.Text()) + "/"})
		})
	}
}

// fixture is one case's view of the store. Its methods take names relative to root.
type fixture struct {
	*testing.T
	store blob.Store
	root  string
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// fill stores each name as its own content.
func (f fixture) fill(names ...string) {
	f.Helper()
	for _, name := range names {
		f.must(f.store.Put(f.Context(), f.root+name, []byte(name)))
	}
}

func (f fixture) wantStored(name string, want []byte) []byte {
	f.Helper()
	got, err := f.store.Get(f.Context(), f.root+name)
	if err != nil || !bytes.Equal(got, want) {
		f.Fatalf("Get %s = %.40q, %v; want %.40q", name, got, err, want)
	}
	return got
}

func (f fixture) wantAbsent(name string) {
	f.Helper()
	if _, err := f.store.Get(f.Context(), f.root+name); !errors.Is(err, blob.ErrNotFound) {
		f.Errorf("Get %s = %v, want ErrNotFound", name, err)
	}
}

func (f fixture) wantListed(prefix string, names ...string) {
	f.Helper()
	var want []string
	for _, name := range names {
		want = append(want, f.root+name)
	}
	got, err := f.store.List(f.Context(), f.root+prefix)
	if err != nil || !slices.Equal(got, want) {
		f.Errorf("List %q = %q, %v; want %q", prefix, got, err, want)
	}
}

func testRoundTrip(f fixture) {
	large := make([]byte, 3<<20)
	rand.Read(large)
	for _, data := range [][]byte{[]byte("\x00\xff\r\n"), large, []byte("shorter"), {}, nil} {
		f.must(f.store.Put(f.Context(), f.root+"a/b.json", data))
		f.wantStored("a/b.json", data)
	}
	f.wantListed("", "a/b.json")
}

func testNoAliasing(f fixture) {
	data := []byte("original")
	f.must(f.store.Put(f.Context(), f.root+"a", data))
	clear(data)
	clear(f.wantStored("a", []byte("original")))
	f.wantStored("a", []byte("original"))
}

func testNotFound(f fixture) {
	f.wantAbsent("nothing/here")
	f.fill("a/b")
	f.wantAbsent("a/c")
	f.wantAbsent("a")
	f.wantAbsent("a/b/c")
}

func testAtomicReplace(f fixture) {
	const size = 200_000
	var writers sync.WaitGroup
	for letter := range byte(6) {
		writers.Go(func() {
			if err := f.store.Put(f.Context(), f.root+"a/b", bytes.Repeat([]byte{letter}, size)); err != nil {
				f.Errorf("Put: %v", err)
			}
			got, err := f.store.Get(f.Context(), f.root+"a/b")
			if err != nil || len(got) != size || bytes.Count(got, got[:1]) != size {
				f.Errorf("Get returned a torn object of %d bytes, error %v", len(got), err)
			}
		})
	}
	writers.Wait()
	f.wantListed("", "a/b")
}

func testList(f fixture) {
	f.wantListed("")
	f.fill("b", "a0", "a/z", "a/c/d", "a.x", "a-x/y")

	f.wantListed("", "a-x/y", "a.x", "a/c/d", "a/z", "a0", "b")
	f.wantListed("a/", "a/c/d", "a/z")
	f.wantListed("b/")
	f.wantListed("b/c/")
	f.wantListed("missing/")
}

func testDelete(f fixture) {
	f.fill("a/b", "a/c")
	for _, name := range []string{"a/b", "a/b", "never/stored", "a", "a/c/d"} {
		f.must(f.store.Delete(f.Context(), f.root+name))
	}
	f.wantAbsent("a/b")
	f.wantListed("", "a/c")
}

func testDeletePrefix(f fixture) {
	f.fill("a/b", "a/c/d/e", "a.x", "ab/c", "b")
	for _, prefix := range []string{"a/", "a/", "never/stored/", "b/", "b/c/"} {
		f.must(f.store.DeletePrefix(f.Context(), f.root+prefix))
	}
	f.wantAbsent("a/c/d/e")
	f.wantListed("", "a.x", "ab/c", "b")

	f.fill("a/c/again")
	f.wantListed("a/", "a/c/again")
}

func testLongestKey(f fixture) {
	segment := strings.Repeat("x", 200)
	name := strings.Repeat("y", 110-len(f.root)) + "/" + segment + "/" + segment
	f.fill(name)
	f.wantStored(name, []byte(name))
}

func testInvalidKeys(f fixture) {
	wantInvalid := func(call, key string, err error) {
		f.Helper()
		if !errors.Is(err, blob.ErrInvalid) {
			f.Errorf("%s %q = %v, want ErrInvalid", call, key, err)
		}
	}
	keys := []string{"", f.root}
	for _, name := range []string{"../a", "./a", ".hidden", "/a", "Upper", "a b", `a\b`, "é", strings.Repeat("a/", 256) + "a"} {
		keys = append(keys, f.root+name)
	}
	prefixes := []string{"", f.root + "no-slash"}
	for _, key := range keys {
		wantInvalid("Put", key, f.store.Put(f.Context(), key, nil))
		wantInvalid("Delete", key, f.store.Delete(f.Context(), key))
		_, err := f.store.Get(f.Context(), key)
		wantInvalid("Get", key, err)
		prefixes = append(prefixes, key+"/")
	}
	for _, prefix := range prefixes {
		wantInvalid("DeletePrefix", prefix, f.store.DeletePrefix(f.Context(), prefix))
		_, err := f.store.List(f.Context(), prefix)
		wantInvalid("List", prefix, err)
	}
	f.wantListed("")
}

func testLink(f fixture) {
	linker, canLink := f.store.(blob.Linker)
	if !canLink {
		return
	}
	f.fill("a/replaced", "a/deleted", "b/1")
	f.must(linker.Link(f.Context(), f.root+"a/replaced", f.root+"b/1"))
	f.must(linker.Link(f.Context(), f.root+"a/deleted", f.root+"c/2"))
	f.must(f.store.Put(f.Context(), f.root+"a/replaced", []byte("new")))
	f.must(f.store.DeletePrefix(f.Context(), f.root+"a/"))
	f.wantStored("b/1", []byte("a/replaced"))
	f.wantStored("c/2", []byte("a/deleted"))

	for existing, want := range map[string]error{"a/deleted": blob.ErrNotFound, "b": blob.ErrNotFound, "../b/1": blob.ErrInvalid} {
		if err := linker.Link(f.Context(), f.root+existing, f.root+"d"); !errors.Is(err, want) {
			f.Errorf("Link %s = %v; want %v", existing, err, want)
		}
	}
}
