// Package folder is the embedded blob adapter: each object is a file, and its key is its path.
package folder

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/perdura/perdura/internal/base/fsync"
	"github.com/perdura/perdura/internal/store/blob"
)

// scratchName is the folder for objects on their way in or out. No key begins with a dot.
const scratchName = ".scratch"

// Store is a blob.Store in one folder, which no other Store may use at the same time.
type Store struct {
	root string
	// folders is held to remove a folder, and shared to make one and move an object into it.
	folders sync.RWMutex
}

var (
	_ blob.Store  = (*Store)(nil)
	_ blob.Linker = (*Store)(nil)
)

// Open opens the store in dir, which it creates if need be, and removes what a crash left unfinished.
func Open(dir string) (*Store, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{root: root}
	if err := s.setUp(); err != nil {
		return nil, fmt.Errorf("open blob folder %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) setUp() error {
	if err := makeSyncedFolder(s.root); err != nil {
		return err
	}
	if err := os.RemoveAll(s.path(scratchName)); err != nil {
		return err
	}
	return os.Mkdir(s.path(scratchName), folderMode)
}

func (s *Store) path(key string) string {
	return filepath.Join(s.root, filepath.FromSlash(key))
}

func (s *Store) newScratchPath() string {
	return filepath.Join(s.root, scratchName, rand.Text())
}

// Put implements blob.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.create(ctx, key, func(scratch string) error { return writeSyncedFile(scratch, bytes.NewReader(data)) })
}

// Link implements blob.Linker with a hard link, which is safe because no file is changed once it has a key.
func (s *Store) Link(ctx context.Context, existing, key string) error {
	if err := blob.CheckKey(existing); err != nil {
		return err
	}
	return s.create(ctx, key, func(scratch string) error {
		if os.Link(s.path(existing), scratch) == nil {
			// The file's count of links must be durable before its second name is.
			return fsync.File(scratch)
		}
		// Some file systems have no hard links.
		data, err := s.Get(ctx, existing)
		if err != nil {
			return err
		}
		return writeSyncedFile(scratch, bytes.NewReader(data))
	})
}

// create gives a key to the durable file that write makes.
func (s *Store) create(ctx context.Context, key string, write func(scratch string) error) error {
	if err := errors.Join(blob.CheckKey(key), ctx.Err()); err != nil {
		return err
	}
	scratch := s.newScratchPath()
	err := write(scratch)
	if err == nil {
		err = s.moveIn(scratch, key)
	}
	if err != nil {
		_ = os.Remove(scratch) // If it stays, the next Open removes it.
		return err
	}
	return s.syncParents(key)
}

func (s *Store) moveIn(scratch, key string) error {
	s.folders.RLock()
	defer s.folders.RUnlock()
	if err := os.MkdirAll(s.path(path.Dir(key)), folderMode); err != nil {
		return err
	}
	return os.Rename(scratch, s.path(key))
}

// syncParents syncs every folder above key that still exists. Even one that was there
// already may come from a Put that is still under way, or was cut short.
func (s *Store) syncParents(key string) error {
	for key != "." {
		key = path.Dir(key)
		if err := fsync.Folder(s.path(key)); err != nil && !isAbsent(err) {
			return err
		}
	}
	return nil
}

// Get implements blob.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, error) {
	if err := errors.Join(blob.CheckKey(key), ctx.Err()); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.path(key))
	if isAbsent(err) || err != nil && isFolder(s.path(key)) {
		return nil, blob.ErrNotFound
	}
	return data, err
}

// List implements blob.Store. It passes over files that cannot be objects, such as .DS_Store.
func (s *Store) List(ctx context.Context, prefix string) ([]string, error) {
	if err := blob.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	top := path.Clean(prefix)
	var keys []string
	err := fs.WalkDir(os.DirFS(s.root), top, func(key string, entry fs.DirEntry, err error) error {
		if err != nil && !isAbsent(err) {
			return err
		}
		if err == nil && key != top && !entry.IsDir() && blob.CheckKey(key) == nil {
			keys = append(keys, key)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	return keys, nil
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key string) error {
	if err := errors.Join(blob.CheckKey(key), ctx.Err()); err != nil {
		return err
	}
	return s.remove(ctx, key, false)
}

// DeletePrefix implements blob.Store.
func (s *Store) DeletePrefix(ctx context.Context, prefix string) error {
	if err := errors.Join(blob.CheckPrefix(prefix), ctx.Err()); err != nil {
		return err
	}
	return s.remove(ctx, path.Clean(prefix), true)
}

// remove deletes the file or the folder at key. It syncs, so that a power cut
// cannot bring back objects that nothing refers to any more.
func (s *Store) remove(ctx context.Context, key string, folder bool) error {
	scratch := s.newScratchPath()
	if moved, err := s.moveOut(ctx, key, folder, scratch); !moved {
		return err
	}
	return errors.Join(s.syncParents(key), os.RemoveAll(scratch))
}

// moveOut moves the file or the folder at key to scratch, where it can be deleted without
// holding up Put, and removes the folders that this leaves empty.
func (s *Store) moveOut(ctx context.Context, key string, folder bool, scratch string) (moved bool, err error) {
	lock := deletionLock(s.root)
	if _, err := lock.TryRLockContext(ctx, lockRetryDelay); err != nil {
		return false, fmt.Errorf("waiting for a backup to end: %w", err)
	}
	defer lock.Close()

	s.folders.Lock()
	defer s.folders.Unlock()
	info, err := os.Lstat(s.path(key))
	if isAbsent(err) {
		return false, nil
	}
	if err != nil || info.IsDir() != folder {
		return false, err
	}
	if err := os.Rename(s.path(key), scratch); err != nil {
		return false, err
	}
	for parent := path.Dir(key); parent != "."; parent = path.Dir(parent) {
		if !isFolder(s.path(parent)) || os.Remove(s.path(parent)) != nil {
			break
		}
	}
	return true, nil
}
