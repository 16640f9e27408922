package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// notifyingPipeline returns a pipeline's folder, and the bodies that its webhook gets.
func notifyingPipeline(t *testing.T) (dir string, calls <-chan string) {
	bodies := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	}))
	t.Cleanup(hook.Close)
	dir = t.TempDir()
	for name, text := range map[string]string{
		"p.sql":        "CREATE MATERIALIZED VIEW one AS SELECT 1 AS n",
		"millrace.yml": "name: shop\nschedule: '@every 1s'\nnotifications: {alerts: on-update-success, webhook: '" + hook.URL + "'}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir, bodies
}

func expectSuccessNotice(t *testing.T, calls <-chan string) {
	t.Helper()
	select {
	case body := <-calls:
		if !strings.Contains(body, `"alert":"on-update-success"`) {
			t.Errorf("the webhook got %s", body)
		}
	case <-time.After(time.Minute):
		t.Error("the webhook was not called")
	}
}

func expectJSONLog(t *testing.T, log []byte) {
	t.Helper()
	for line := range bytes.Lines(log) {
		if !json.Valid(line) {
			t.Errorf("this line is not JSON: %s", line)
		}
	}
	if !bytes.Contains(log, []byte(`"msg":"update 1 is COMPLETED","pipeline":"shop"`)) {
		t.Errorf("the log is %s", log)
	}
}

func TestRunNotifies(t *testing.T) {
	dir, calls := notifyingPipeline(t)
	log, err := exec.CommandContext(t.Context(), "millrace", "run", dir, "--log-format", "json").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	expectJSONLog(t, log)
	expectSuccessNotice(t, calls)
}

func TestServeAndDevPrintTheirAddress(t *testing.T) {
	for _, args := range [][]string{{"serve", "--log-format", "json"}, {"dev"}} {
		dir, calls := notifyingPipeline(t)
		var log bytes.Buffer
		server := exec.CommandContext(t.Context(), "millrace", args...)
		server.Dir, server.Stderr = dir, &log
		stdout, err := server.StdoutPipe()
		if err == nil {
			err = server.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		address, _ := bufio.NewReader(stdout).ReadString('\n')
		root, _, found := strings.Cut(address, "/?token=")
		if !found || !strings.HasPrefix(root, "http://127.0.0.1:") {
			t.Fatalf("the first line of %s is %q", args[0], address)
		}
		jar, _ := cookiejar.New(nil)
		for i, url := range []string{root + "/api/pipelines", strings.TrimSpace(address), root + "/api/pipelines"} {
			response, err := (&http.Client{Jar: jar}).Get(url)
			if err != nil || response.Body.Close() != nil || (response.StatusCode == http.StatusOK) != (i > 0) {
				t.Fatalf("%s: %v, %v", url, response, err)
			}
		}
		if args[0] == "serve" {
			expectSuccessNotice(t, calls)
		}
		if err := errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait()); err != nil {
			t.Fatalf("%v: %s", err, &log)
		}
		if args[0] == "serve" {
			expectJSONLog(t, log.Bytes())
		}
	}
}
