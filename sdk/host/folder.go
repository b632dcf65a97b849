package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/internal/wire/local"
	"github.com/perdura/perdura/internal/workspace/access"
)

// dataFolder is a folder that this process has locked. The system frees the lock however the process ends.
type dataFolder struct {
	path string
	lock *flock.Flock
}

func lockFolder(path string) (*dataFolder, error) {
	if path == "" {
		return nil, errors.New("no data folder is named")
	}
	path, err := filepath.Abs(path)
	if err == nil {
		err = createFolder(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the data folder cannot be created: %w", err)
	}

	lock := flock.New(filepath.Join(path, "perdura.lock"), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("the data folder cannot be locked: %w", err)
	}
	if locked {
		return &dataFolder{path: path, lock: lock}, nil
	}
	holder := "another server"
	for _, server := range local.Servers() {
		if server.Data == path {
			holder = fmt.Sprintf("another server (process %d, at %s)", server.PID, server.URL)
		}
	}
	return nil, fmt.Errorf("the data folder %s is already in use, locked by %s; stop that one, or use another folder", path, holder)
}

// createFolder keeps a folder that it makes out of Git, as it will hold a key.
func createFolder(path string) error {
	_, statErr := os.Stat(path)
	if err := os.MkdirAll(path, 0o700); err != nil || statErr == nil {
		return err
	}
	return os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), 0o600)
}

func (f *dataFolder) databasePath() string { return filepath.Join(f.path, "perdura.db") }

func (f *dataFolder) unlock() error {
	return f.lock.Unlock()
}

// ensureOwnerKey gives a new folder its owner's key, and warns of a key that will not work.
func (f *dataFolder) ensureOwnerKey(ctx context.Context, keys *access.Keys, config Config) error {
	given := strings.TrimSpace(config.Key)
	empty, err := keys.Empty(ctx)
	if err != nil {
		return err
	}
	if empty || config.ResetKey {
		key := cmp.Or(given, access.NewKey())
		if err := wire.CheckKey(key); err != nil {
			return err
		}
		// The file comes first, so that a crash cannot leave the table with a key that nobody has.
		if err := local.WriteKey(f.path, key); err != nil {
			return err
		}
		return keys.Reset(ctx, key)
	}

	saved, _ := local.ReadKey(f.path) // A missing file is treated as a wrong key.
	_, err = keys.Authenticate(ctx, cmp.Or(given, saved))
	if errors.Is(err, access.ErrUnknownKey) {
		source := "the key that was given (PERDURA_KEY)"
		if given == "" {
			source = local.KeyPath(f.path)
		}
		config.Logger.Warn(source + " does not open this data folder, which keeps the key that it has; --reset-key replaces that")
		return nil
	}
	return err
}
