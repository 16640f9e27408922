package location

import (
	"io/fs"
	"syscall"
)

func touched(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }
