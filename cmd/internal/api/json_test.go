package api

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/cmd/internal/service"
)

func FuzzDecodeABatch(f *testing.F) {
	for _, seed := range []string{
		requestExamples["publishBatch"], `{"events":null}`, `{"events":[null,{}],"events":[]}`, `{"events":[{"data":"\ud800"}]}`,
		`{"events":[{"Type":"a"}]}`, `{"events":[{"type":1}]}`, `{"events":[{},]}`, `{"events":[`, `{"":0}`, `7`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		err := decode(body, new(service.BatchParams))
		if err == nil {
			require.True(t, json.Valid(body))
			return
		}
		problem, internal := ProblemOf(err)
		require.False(t, internal, "%v", err)
		require.Equal(t, json.Valid(body), problem.Status != http.StatusBadRequest, problem.Detail)
	})
}
