//go:build !linux && !darwin

package location

import "io/fs"

func touched(fs.FileInfo) int64 { return 0 }
