package oracle

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// server is the Spark that this test binary started, if any.
var server struct {
	sync.Mutex
	address, folder string
	process         *os.Process
	exited          chan error
	err             error
}

// Spark returns the address of a Spark Connect server: the one in MILLRACE_TEST_SPARK, or else
// one that it starts on loopback for all the package's tests. Their TestMain must call StopSpark.
// Without Spark it skips or fails the test, as Python does.
func Spark(t testing.TB) string {
	t.Helper()
	if address := os.Getenv("MILLRACE_TEST_SPARK"); address != "" {
		return address
	}
	python := Python(t)
	server.Lock()
	defer server.Unlock()
	if server.process == nil && server.err == nil {
		server.err = startSpark(filepath.Dir(filepath.Dir(python)))
	}
	if server.err != nil {
		t.Fatalf("start Spark: %v", server.err)
	}
	return "sc://" + server.address
}

// StopSpark stops the server that Spark started, if it started one.
func StopSpark() {
	server.Lock()
	defer server.Unlock()
	if server.process != nil && server.process.Kill() == nil {
		<-server.exited
	}
	// What cannot be removed is left for the system's cleaning of temporary files.
	_ = os.RemoveAll(server.folder)
	server.process = nil
}

func startSpark(prefix string) (err error) {
	if server.address, err = freeAddress(); err != nil {
		return err
	}
	if server.folder, err = os.MkdirTemp("", "millrace-spark-"); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(server.folder, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	command := sparkCommand(prefix, server.address, server.folder)
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	server.process, server.exited = command.Process, exited
	if err := awaitListener(server.address, exited); err != nil {
		output, readErr := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("%w\n%s", err, output), readErr)
	}
	return nil
}

// sparkCommand runs a script that replaces itself with Java, so the process is the server's own.
func sparkCommand(prefix, address, folder string) *exec.Cmd {
	host, port, _ := net.SplitHostPort(address)
	args := []string{
		"--master", "local[2]", "--driver-memory", "2g",
		"--class", "org.apache.spark.sql.connect.service.SparkConnectServer",
	}
	for _, setting := range []string{
		"spark.connect.grpc.binding.address=" + host, "spark.connect.grpc.binding.port=" + port,
		"spark.ui.enabled=false", "spark.local.dir=" + folder,
		// Tests run many tiny queries, for which planning and compiling are the whole cost.
		"spark.sql.shuffle.partitions=1", "spark.sql.leafNodeDefaultParallelism=1", "spark.sql.adaptive.enabled=false",
		"spark.driver.extraJavaOptions=-XX:TieredStopAtLevel=1 -Djava.io.tmpdir=" + folder,
	} {
		args = append(args, "--conf", setting)
	}
	bin := filepath.Join(prefix, "bin")
	command := exec.Command(filepath.Join(bin, "spark-submit"), append(args, "spark-internal")...)
	command.Dir = folder
	command.Env = append(os.Environ(), "SPARK_LOCAL_IP="+host, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	if java := filepath.Join(prefix, "lib", "jvm"); isFolder(java) {
		command.Env = append(command.Env, "JAVA_HOME="+java)
	}
	return command
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func awaitListener(address string, exited <-chan error) error {
	deadline := time.After(3 * time.Minute)
	for {
		if connection, err := net.Dial("tcp", address); err == nil {
			return connection.Close()
		}
		select {
		case err := <-exited:
			return errors.Join(errors.New("the server exited"), err)
		case <-deadline:
			return errors.New("the server did not listen in time")
		case <-time.After(200 * time.Millisecond):
		}
	}
}
