package duckdb

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

static void keep_freed_memory(void) {
#ifdef __GLIBC__
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	mallopt(M_TOP_PAD, 16 << 20);
#endif
}

static void return_freed_memory(void) {
#ifdef __GLIBC__
	malloc_trim(0);
#endif
}
*/
import "C"

// tuneAllocator has glibc keep some freed memory. DuckDB frees and allocates buffers
// for each row group, and by default their pages are returned and faulted in again each time.
func tuneAllocator() { C.keep_freed_memory() }

// returnFreedMemory gives the system what glibc has kept.
func returnFreedMemory() { C.return_freed_memory() }
