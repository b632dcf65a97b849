package host_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdura/perdura/sdk/client"
	"github.com/perdura/perdura/sdk/host"
	"github.com/perdura/perdura/sdk/workflow"
)

var greet = workflow.Define("greet", func(ctx *workflow.Context, name string) (string, error) {
	return workflow.Step(ctx, "compose", func(context.Context) (string, error) { return "Hello, " + name, nil })
})

func ExampleOpen() {
	ctx := context.Background()
	data, err := os.MkdirTemp("", "perdura")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(data)

	h, err := host.Open(host.Config{Data: data, Workflows: []workflow.Definition{greet}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close(ctx)

	handle, err := client.Start(ctx, h.Client(), greet, "Ada")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(handle.Wait(ctx))
	// Output: Hello, Ada <nil>
}

func open(t testing.TB, config host.Config) *host.Host {
	t.Helper()
	h, err := host.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.Close(context.Background()) })
	return h
}

func TestTheHandlerCanBeMountedInAService(t *testing.T) {
	h := open(t, host.Config{Data: t.TempDir(), Key: "secret", Workflows: []workflow.Definition{greet}})
	mux := http.NewServeMux()
	mux.Handle("/workflows/", http.StripPrefix("/workflows", h.Handler()))
	server := httptest.NewServer(mux)
	defer server.Close()

	for key, want := range map[string]int{"secret": 0, "guess": http.StatusUnauthorized} {
		c, err := client.New(client.Config{URL: server.URL + "/workflows", Key: key})
		if err == nil {
			_, err = client.Start(t.Context(), c, greet, "Ada")
		}
		if client.StatusCode(err) != want || (want == 0 && err != nil) {
			t.Errorf("the key %q gives %v", key, err)
		}
	}
}

func TestAStartIsAnsweredAlikeInProcessAndOverHTTP(t *testing.T) {
	h := open(t, host.Config{Data: t.TempDir(), Key: "secret", Workflows: []workflow.Definition{greet}})
	server := httptest.NewServer(h.Handler())
	defer server.Close()
	overHTTP, err := client.New(client.Config{URL: server.URL, Key: "secret"})
	if err != nil {
		t.Fatal(err)
	}

	for _, test := range []struct {
		name, workflow string
		request        client.Request[any]
		status         int
	}{
		{"a new run", "greet", client.Request[any]{ID: "a", Input: "<Ada>", Budget: new(2.5)}, 0},
		{"a large one", "greet", client.Request[any]{ID: "b", Input: strings.Repeat("Ada", 100_000)}, 0},
		{"another input", "greet", client.Request[any]{ID: "a", Input: "Bo"}, http.StatusConflict},
		{"the wrong type", "greet", client.Request[any]{ID: "c", Input: 1}, http.StatusBadRequest},
		{"a bad id", "greet", client.Request[any]{ID: "a/b"}, http.StatusBadRequest},
		{"a bad budget", "greet", client.Request[any]{ID: "c", Budget: new(-1.0)}, http.StatusBadRequest},
		{"no such workflow", "great", client.Request[any]{ID: "c"}, http.StatusNotFound},
	} {
		got, gotErr := h.Client().Execute(t.Context(), test.workflow, test.request)
		want, wantErr := overHTTP.Execute(t.Context(), test.workflow, test.request)
		if diff := cmp.Diff([]any{want, wantErr}, []any{got, gotErr}); diff != "" || client.StatusCode(gotErr) != test.status {
			t.Errorf("%s gives the error %v, and differs so (-HTTP +in process):\n%.2000s", test.name, gotErr, diff)
		}
	}
}

func TestABudgetThatIsNoNumberIsRefused(t *testing.T) {
	c := open(t, host.Config{Data: t.TempDir(), Workflows: []workflow.Definition{greet}}).Client()
	_, err := client.Execute(t.Context(), c, greet, client.Request[string]{Budget: new(math.NaN())})
	if client.StatusCode(err) != http.StatusBadRequest {
		t.Errorf("got the error %v, want a 400", err)
	}
}

func TestTheHostsClientIsTheOwnerAsTheyAreNow(t *testing.T) {
	c := open(t, host.Config{Data: t.TempDir()}).Client()
	if _, err := c.UpdateMember(t.Context(), "me", client.MemberChange{Email: new("ada@example.com")}); err != nil {
		t.Fatal(err)
	}
	if me, err := c.Me(t.Context()); err != nil || me.Member.Email != "ada@example.com" {
		t.Errorf("got %+v, %v", me, err)
	}
}

func TestARefusedConfigurationLeavesTheFolderFree(t *testing.T) {
	data := t.TempDir()
	reserved := workflow.Define("perdura.mine", func(*workflow.Context, any) (any, error) { return nil, nil })
	for cause, config := range map[string]host.Config{
		"registered twice": {Data: data, Workflows: []workflow.Definition{greet, greet}},
		"built in":         {Data: data, Workflows: []workflow.Definition{reserved}},
		"HOST:PORT":        {Data: data, AllowHosts: []string{"http://example"}},
		"without spaces":   {Data: data, Key: "two words"},
		"no data folder":   {},
	} {
		if _, err := host.Open(config); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error is %v, want one with %q", err, cause)
		}
	}
	open(t, host.Config{Data: data})
}

func TestASleepOutlivesItsHostAndAnEndedRunExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		nap := workflow.Define("nap", func(ctx *workflow.Context, _ any) (any, error) { return nil, workflow.Sleep(ctx, "nap", day) })
		config := host.Config{Data: t.TempDir(), Workflows: []workflow.Definition{nap}, Retention: time.Hour}
		first := open(t, config)
		handle, err := client.Start(t.Context(), first.Client(), nap, nil)
		time.Sleep(time.Minute)
		if err != nil || first.Close(t.Context()) != nil {
			t.Fatal("the first host failed", err)
		}

		second := open(t, config).Client()
		r, err := second.Wait(t.Context(), handle.ID)
		if took := r.ChangedAt.Sub(r.CreatedAt); err != nil || r.Status != client.Completed || took != day {
			t.Errorf("the run is %s after %s, %v", r.Status, took, err)
		}
		time.Sleep(time.Hour + 2*time.Minute)
		if _, err := second.Get(t.Context(), handle.ID); client.StatusCode(err) != http.StatusNotFound {
			t.Errorf("after its retention, getting the run gives %v", err)
		}
	})
}

func TestALostMasterKeyIsReportedAndCanBeAddedBack(t *testing.T) {
	data := t.TempDir()
	keyFile := filepath.Join(data, "master.key")
	// session opens the folder for one call, and returns what the host has logged.
	session := func(call func(*client.Client) error) string {
		var logged strings.Builder
		h := open(t, host.Config{Data: data, Logger: slog.New(slog.NewTextHandler(&logged, nil))})
		if err := errors.Join(call(h.Client()), h.Close(t.Context())); err != nil {
			t.Fatal(err)
		}
		return logged.String()
	}

	first := session(func(c *client.Client) error {
		_, err := c.SetSecret(t.Context(), "crm", "token")
		return err
	})
	oldKey, err := os.ReadFile(keyFile)
	if err = errors.Join(err, os.Remove(keyFile)); err != nil {
		t.Fatal(err)
	}
	var resealed client.Resealed
	second := session(func(c *client.Client) error {
		newKey, err := os.ReadFile(keyFile)
		if err == nil {
			err = os.WriteFile(keyFile, append(newKey, oldKey...), 0o600)
		}
		if err == nil {
			resealed, err = c.ResealSecrets(t.Context())
		}
		return err
	})

	const warning = "lost its master key"
	if strings.Contains(first, warning) || !strings.Contains(second, warning) || resealed.Count != 1 {
		t.Errorf("logged %q and then %q, and resealed %+v", first, second, resealed)
	}
}

func TestAMasterKeyThatProtectsNothingIsNeverUsed(t *testing.T) {
	data := t.TempDir()
	keyFile := filepath.Join(data, "master.key")
	openWith := func(key string) error {
		if err := os.WriteFile(keyFile, []byte(key), 0o600); err != nil {
			t.Fatal(err)
		}
		h, err := host.Open(host.Config{Data: data})
		if err != nil {
			return err
		}
		_, err = h.Client().SetSecret(t.Context(), "crm", "token")
		return errors.Join(err, h.Close(t.Context()))
	}

	if err := openWith("short\n"); err == nil || !strings.Contains(err.Error(), "at least 32 characters") {
		t.Errorf("a short key gives %v", err)
	}
	if err := openWith("\n"); err != nil {
		t.Errorf("an empty file gives %v", err)
	}
}
