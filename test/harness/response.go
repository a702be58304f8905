package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Response is an answer of the API, read to its end.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t    testing.TB
	call string
}

// Problem is the body of an error.
type Problem struct {
	Status    int    `json:"status"`
	Title     string `json:"title"`
	Detail    string `json:"detail"`
	Code      string `json:"code"`
	Param     string `json:"param"`
	RequestID string `json:"request_id"`
}

// Expect requires a status.
func (r *Response) Expect(status int) *Response {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%s", r)
	return r
}

// ExpectProblem requires a status, and the form that every error must have.
func (r *Response) ExpectProblem(status int) Problem {
	r.t.Helper()
	problem := Decode[Problem](r.Expect(status))
	assert.Contains(r.t, r.Header.Get("Content-Type"), "application/problem+json", "%s", r)
	assert.Equal(r.t, status, problem.Status, "%s", r)
	assert.NotEmpty(r.t, problem.Title, "%s", r)
	assert.NotEmpty(r.t, problem.Detail, "%s", r)
	assert.NotEmpty(r.t, problem.Code, "%s", r)
	assert.NotEmpty(r.t, problem.RequestID, "%s", r)
	assert.Equal(r.t, r.Header.Get("Request-Id"), problem.RequestID, "%s", r)
	return problem
}

// String describes the exchange, for failure messages.
func (r *Response) String() string {
	return fmt.Sprintf("%s answered %d: %.2000s", r.call, r.Status, r.Body)
}

// Decode returns a response's JSON body as a T.
func Decode[T any](r *Response) T {
	r.t.Helper()
	var value T
	require.NoError(r.t, json.Unmarshal(r.Body, &value), "%s", r)
	return value
}
