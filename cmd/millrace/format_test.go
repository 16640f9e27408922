package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestStorageFormat1(t *testing.T) {
	params := scriptParams("testdata/format1")
	params.Setup = func(env *testscript.Env) error {
		return os.CopyFS(filepath.Join(env.WorkDir, "pipeline"), os.DirFS("testdata/format1/pipeline"))
	}
	testscript.Run(t, params)
}
