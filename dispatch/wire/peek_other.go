//go:build !unix

package wire

// nothingToRead cannot look here, so it vouches for no socket, and none is used twice.
func nothingToRead(uintptr) bool { return false }
