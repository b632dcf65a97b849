// Package modelserver runs a real model behind llama.cpp's OpenAI-compatible server, for tests.
//
// `make .rig/models/installed` installs the server and the models.
package modelserver

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Model is the name of an installed model.
type Model string

// The installed models.
const (
	Embedding Model = "all-MiniLM-L6-v2"
	Chat      Model = "SmolLM2-135M-Instruct"
	// Tools is Chat behind a chat template that has tools.
	Tools = Chat + toolsSuffix
)

const toolsSuffix = "-tools"

//go:embed tools.jinja
var toolsTemplate string

const (
	// Dimension is the length of Embedding's vectors.
	Dimension = 384
	// ContextTokens is the most tokens in a text to embed, or in a chat with its reply.
	ContextTokens = 512

	startTimeout = 2 * time.Minute
)

// Start serves a model until the test ends, and returns the value for OPENAI_BASE_URL.
// The address is a loopback HOST:PORT, such as one from port.Reserve. The server needs no key.
func Start(t testing.TB, model Model, address string) string {
	t.Helper()
	command, err := serverCommand(t.Context(), model, address)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	command.Stdout, command.Stderr = &log, &log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = command.Wait() // The end of the test kills the server.
	}()
	t.Cleanup(func() { <-exited })

	deadline := time.After(startTimeout)
	for !isHealthy(address) {
		select {
		case <-exited:
			t.Fatalf("llama-server exited:\n%s", &log)
		case <-deadline:
			t.Fatalf("llama-server did not load %s within %s", model, startTimeout)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return "http://" + address + "/v1"
}

func serverCommand(ctx context.Context, model Model, address string) (*exec.Cmd, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("the address %q is not a loopback IP address with a port", address)
	}
	folder, err := findFolder()
	if err != nil {
		return nil, err
	}

	slots := 1
	if model == Embedding {
		// Texts that share a pass through the model take a tenth of the time each.
		slots = 8
	}
	command := exec.CommandContext(ctx, filepath.Join(folder, "env", "bin", "llama-server"),
		"--model", filepath.Join(folder, strings.TrimSuffix(string(model), toolsSuffix)+".gguf"), "--alias", string(model),
		"--host", host, "--port", port, "--offline", "--no-webui",
		"--ctx-size", fmt.Sprint(slots*ContextTokens), "--parallel", fmt.Sprint(slots), "--cache-ram", "0",
		// The server's threads wait for each other by spinning, so several are very slow on a busy machine.
		"--threads", "1")
	switch model {
	case Embedding:
		command.Args = append(command.Args, "--embeddings")
	case Tools:
		command.Args = append(command.Args, "--jinja", "--chat-template", toolsTemplate)
	}
	command.Env = []string{"MKL_NUM_THREADS=1"}
	return command, nil
}

// findFolder looks for the installed models in the test's working directory, and then in each one above it.
func findFolder() (string, error) {
	directory, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		folder := filepath.Join(directory, ".rig", "models")
		if _, err := os.Stat(filepath.Join(folder, "installed")); err == nil {
			return folder, nil
		}
		if filepath.Dir(directory) == directory {
			return "", errors.New("the models are not installed: run `make .rig/models/installed`")
		}
		directory = filepath.Dir(directory)
	}
}

func isHealthy(address string) bool {
	client := http.Client{Timeout: 5 * time.Second}
	response, err := client.Get("http://" + address + "/health")
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
