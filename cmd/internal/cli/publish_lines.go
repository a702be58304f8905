package cli

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/hooklog/hooklog/domain"
	hooklog "github.com/hooklog/hooklog/sdk/go"
)

// line is one event of a JSON Lines file, or the reason why it is not one.
type line struct {
	number, size int
	draft        hooklog.Draft
	fault        error
}

// lineReader turns a file into drafts that each have an idempotency key.
type lineReader struct {
	label string
	seen  map[[16]byte]int
	err   error // set before the channel closes
}

// read has a goroutine of its own, so that a quiet pipe delays neither the lines before it nor Ctrl-C.
func (r *lineReader) read(ctx context.Context, file io.Reader) <-chan line {
	lines := make(chan line)
	r.seen = map[[16]byte]int{}
	go func() {
		defer close(lines)
		scanner := bufio.NewScanner(asText(file))
		scanner.Buffer(nil, domain.MaxBatchBytes)
		number := 1
		for ; scanner.Scan(); number++ {
			// Files that were joined with cat keep their byte-order marks.
			text := bytes.TrimSpace(bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF")))
			if len(text) == 0 {
				continue
			}
			next := line{number: number, size: len(text)}
			if next.draft, next.fault = parseLine(text); next.fault == nil && next.draft.IdempotencyKey == "" {
				next.draft.IdempotencyKey = r.key(next.draft)
			}
			select {
			case lines <- next:
			case <-ctx.Done():
				return
			}
		}
		if r.err = scanner.Err(); errors.Is(r.err, bufio.ErrTooLong) {
			r.err = fmt.Errorf("line %d is longer than %d MiB", number, domain.MaxBatchBytes>>20)
		}
	}()
	return lines
}

// key depends on what a line says and on how many lines before it said the same.
// So it survives edits elsewhere in the file, and equal lines are still separate events.
func (r *lineReader) key(draft hooklog.Draft) string {
	content, _ := json.Marshal([]any{r.label, draft}) // it was just decoded
	sum := sha256.Sum256(content)
	hash := [16]byte(sum[:])
	r.seen[hash]++
	return fmt.Sprintf("line_%x_%d", hash, r.seen[hash])
}

const lineForm = `each line is one object, such as {"type":"invoice.paid","data":{"id":"in_1"}}`

func parseLine(text []byte) (draft hooklog.Draft, err error) {
	if !utf8.Valid(text) {
		return draft, errors.New("not UTF-8: save the file in that encoding")
	}
	if text[0] == '[' {
		return draft, errors.New("a JSON array: jq -c '.[]' turns one into lines")
	}
	draft.Data = new(json.RawMessage)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&draft)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return draft, fmt.Errorf("%s must be a string, not a JSON %s", mistyped.Field, mistyped.Value)
	}
	data, _ := draft.Data.(*json.RawMessage)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return draft, errors.New("the object does not end on this line: if it is spread over several, jq -c . puts each on one")
	case err != nil:
		return draft, fmt.Errorf("%w: %s", err, lineForm)
	case bytes.HasPrefix(text[decoder.InputOffset():], []byte("\r")):
		return draft, errors.New("it ends in a bare CR: save the file with LF or CRLF line ends")
	case decoder.InputOffset() < int64(len(text)):
		return draft, fmt.Errorf("%.20q follows the object: %s", text[decoder.InputOffset():], lineForm)
	case data == nil || len(*data) == 0:
		return draft, fmt.Errorf("data is missing: %s", lineForm)
	default:
		return draft, nil
	}
}
