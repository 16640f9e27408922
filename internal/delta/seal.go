package delta

// Parquet has checksums for pages but none for the footer, where one wrong byte in a column's
// name would quietly drop that column. So our checkpoints carry a checksum of the whole
// file, as a key of the footer's free-form metadata.

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	sealPrefix = "millrace.crc32="
	blankSeal  = "00000000"
)

// findSeal returns the digits of a file's checksum, or nil if it has none, and what they should be.
func findSeal(file []byte) (digits, want []byte) {
	start := bytes.LastIndex(file, []byte(sealPrefix)) + len(sealPrefix)
	end := start + len(blankSeal)
	if start < len(sealPrefix) || end > len(file) {
		return nil, nil
	}
	sum := crc32.Update(crc32.ChecksumIEEE(file[:start]), crc32.IEEETable, file[end:])
	return file[start:end], fmt.Appendf(nil, "%08x", sum)
}

func seal(file []byte) { copy(findSeal(file)) }

func checkSeal(file []byte) error {
	if !bytes.Equal(findSeal(file)) {
		return errors.New("its checksum is wrong")
	}
	return nil
}
