package retrieval

import (
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/perdura/perdura/sdk/client"
)

// firstRelease is the commit that each figure is printed beside.
const firstRelease = "cd0e6ca"

var (
	given = flag.String("binary", "", "measure this perdura command alone, and build none")
	// present and released are the perdura commands. The latter is empty if it could not be built.
	present, released string
	// scratch is beside the checkout, as the system's temporary folder may be in memory.
	scratch string
)

func TestMain(m *testing.M) {
	flag.Parse()
	folder, err := os.MkdirTemp("..", ".scratch-")
	if err == nil {
		defer os.RemoveAll(folder)
		scratch, err = filepath.Abs(folder)
	}
	if present = *given; err == nil && present == "" {
		err = build()
	}
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}

func build() error {
	present, released = filepath.Join(scratch, "present"), filepath.Join(scratch, "released")
	const script = `mkdir "$1/source" && git archive "$2" | tar -xC "$1/source" && cd "$1/source" && go build -o ../released ./cmd/perdura`
	if err := inRepository("sh", "-c", script, "sh", scratch, firstRelease); err != nil {
		log.Printf("commit %s is left out, as it could not be built: %v", firstRelease, err)
		released = ""
	}
	return inRepository("go", "build", "-o", present, "./cmd/perdura")
}

func inRepository(name string, arguments ...string) error {
	c := exec.Command(name, arguments...)
	c.Dir, c.Env, c.Stderr = "../..", append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return c.Run()
}

// report prints a target's line.
func report(title, target string, measure func(binary string) (figure string, met bool)) {
	figure, met := measure(present)
	if released != "" {
		before, _ := measure(released)
		figure += fmt.Sprintf(" (%s: %s)", firstRelease, before)
	}
	printLine(title, figure, target, met)
}

func printLine(title, figure, target string, met bool) {
	fmt.Printf("%s: %s, target %s: %s\n", title, figure, target, map[bool]string{true: "met", false: "missed"}[met])
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFolder(t *testing.T) string {
	folder, err := os.MkdirTemp(scratch, "") //nolint:usetesting // The temporary folder of the system may be in memory.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

// server is a process on a fresh data folder.
type server struct {
	t       *testing.T
	client  *client.Client
	command *exec.Cmd
	data    string
}

// startServer gives the process a home folder, and a site that has its documents and its provider.
func startServer(t *testing.T, binary, home, site string) *server {
	const key = "key"
	s := &server{t: t, data: newFolder(t)}
	s.command = exec.CommandContext(t.Context(), binary, "dev", "--json", "--data", s.data,
		"--listen", "127.0.0.1:0", "--allow-host", strings.TrimPrefix(site, "http://"))
	s.command.Env = []string{"HOME=" + home, "PERDURA_KEY=" + key, "OPENAI_BASE_URL=" + site}
	output, err := s.command.StdoutPipe()
	must(t, err)
	must(t, s.command.Start())
	var ready struct{ URL string }
	must(t, json.NewDecoder(output).Decode(&ready))
	s.client, err = client.New(client.Config{URL: ready.URL, Key: key})
	must(t, err)
	return s
}

// run completes a run, decodes its output, and returns the time that it took.
func (s *server) run(workflow string, input, output any) time.Duration {
	began := time.Now()
	ended, err := s.client.Execute(s.t.Context(), workflow, client.Request[any]{Input: input})
	took := time.Since(began)
	must(s.t, err)
	if ended.Status != client.Completed {
		s.t.Fatalf("%s is %s: %+v %+v", workflow, ended.Status, ended.Error, ended.Reason)
	}
	must(s.t, json.Unmarshal(ended.Output, output))
	return took
}

// stop returns the CPU time that the process has used.
func (s *server) stop() time.Duration {
	must(s.t, s.command.Process.Kill())
	_ = s.command.Wait() // It reports the kill.
	return s.command.ProcessState.UserTime() + s.command.ProcessState.SystemTime()
}

// diskBytes counts whole blocks, and a file with several names once, as du does.
func (s *server) diskBytes() (total int64) {
	seen := map[uint64]bool{}
	must(s.t, filepath.WalkDir(s.data, func(path string, _ fs.DirEntry, err error) error {
		var info syscall.Stat_t
		if err == nil {
			err = syscall.Lstat(path, &info)
		}
		if !seen[info.Ino] {
			seen[info.Ino], total = true, total+info.Blocks*512
		}
		return err
	}))
	return total
}
