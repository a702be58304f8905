//go:build unix

package wire

import (
	"errors"
	"syscall"
)

// nothingToRead looks at a socket without waiting. Go's own reads can only wait, or not look at all.
func nothingToRead(fd uintptr) bool {
	var first [1]byte
	_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK) // the runtime has made the socket non-blocking
	return errors.Is(err, syscall.EAGAIN)
}
