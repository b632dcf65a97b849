package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/perdura/perdura/internal/app"
	"github.com/perdura/perdura/internal/wire"
	"github.com/perdura/perdura/internal/workspace/access"
	"github.com/perdura/perdura/internal/workspace/keyring"
	"github.com/perdura/perdura/internal/workspace/mail"
)

// Mail says how email is sent. With the zero value none is: it is kept in the outbox, marked as not sent.
type Mail struct {
	// SMTP is smtp://USER:PASSWORD@HOST:587, which requires STARTTLS, or smtps://USER:PASSWORD@HOST:465.
	SMTP string
	// From is the sender, such as "Perdura <perdura@example.com>".
	From string
}

func (f *dataFolder) workspaceConfig(publicURL string, settings Mail, logger *slog.Logger) (app.WorkspaceConfig, error) {
	err := f.ensureMasterKey(logger)
	if err != nil {
		return app.WorkspaceConfig{}, fmt.Errorf("the master key: %w", err)
	}
	config := app.WorkspaceConfig{
		MasterKey: f.readMasterKey,
		PublicURL: publicURL, MailFrom: settings.From, MailOutbox: true,
	}
	if settings.SMTP == "" {
		return config, nil
	}
	if settings.From == "" {
		return config, errors.New("an SMTP server is set, but no address to send from (PERDURA_MAIL_FROM)")
	}
	config.MailSender, err = mail.NewSMTP(settings.SMTP)
	return config, err
}

func (f *dataFolder) masterKeyPath() string { return filepath.Join(f.path, "master.key") }

// readMasterKey returns the keys that protect secrets and sign links. The file may change while the host runs.
func (f *dataFolder) readMasterKey(context.Context) (string, error) {
	keys, err := os.ReadFile(f.masterKeyPath())
	return string(keys), err
}

// ensureMasterKey generates a key for a folder that has none, and refuses a key that would protect nothing.
func (f *dataFolder) ensureMasterKey(logger *slog.Logger) error {
	keys, err := f.readMasterKey(context.Background())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Trim(keys, "\uFEFF \t\r\n") != "" {
		if _, err := keyring.ParseMasters(keys); err != nil {
			return fmt.Errorf("each key in %s must have at least %d characters, and no spaces", f.masterKeyPath(), keyring.MinMasterBytes)
		}
		return nil
	}
	if _, err := os.Stat(f.databasePath()); err == nil {
		logger.Warn("the data folder has lost its master key, and gets a new one; stored secrets and hidden values "+
			"cannot be read until you add the old key to the file, on a line of its own", "file", f.masterKeyPath())
	}
	key := []byte(keyring.NewMaster() + "\n")
	return renameio.WriteFile(f.masterKeyPath(), key, 0o600, renameio.WithTempDir(f.path), renameio.WithStaticPermissions(0o600))
}

// signInLink returns a link that signs the built-in owner in once.
func (h *Host) signInLink(ctx context.Context, url string) (string, error) {
	owner, err := h.app.Members.Get(ctx, access.FirstOwner)
	if err != nil {
		return "", err
	}
	token, err := h.app.Sessions.NewLink(ctx, owner, access.LinkLifetime)
	return wire.SignInLink{Token: token.Secret}.URL(url), err
}
