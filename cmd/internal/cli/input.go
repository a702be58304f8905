package cli

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// open opens a file, or standard input for "-".
func open(path string) (*os.File, error) {
	if path != "-" {
		return os.Open(path)
	}
	if isTerminal(os.Stdin) {
		note("Reading standard input: end it with Ctrl-D.")
	}
	return os.Stdin, nil
}

// asText heeds a byte-order mark, and otherwise leaves the bytes alone.
func asText(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

func readBytes(path string) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

func readText(path string) (string, error) {
	raw, err := readBytes(path)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(asText(bytes.NewReader(raw)))
	return string(text), err
}

// parseHeaders reads flags of the form "Name: value".
func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("give each --header as 'Name: value', on one line") // not quoted: it may be a credential
		}
		if header.Values(name) != nil {
			return nil, errors.New("--header names " + name + " twice")
		}
		header.Set(name, value)
	}
	return header, nil
}
