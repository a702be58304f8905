package domain_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hooklog/hooklog/domain"
)

// A panic here would stop every node in turn, since a committed emit waits in the intake until it has been checked.
func FuzzCheckSchema(f *testing.F) {
	schema, err := domain.CompileSchema(`{"properties":{
		"n":{"minimum":0,"multipleOf":0.01},"kind":{"enum":[1,"a"]},"tags":{"uniqueItems":true},"child":{"$ref":"#"}}}`)
	require.NoError(f, err)
	for _, seed := range []string{
		`{"n":1.10}`, `{"n":1e9999999}`, `{"n":1e-9999999}`, `{"kind":1e9999999}`, `{"tags":[1e9999999,1e9999999]}`, `{"child":{"kind":"\u0000"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		if !json.Valid([]byte(data)) {
			return
		}
		if err := domain.CheckSchema(schema, "data", []byte(data)); err != nil {
			var refusal *domain.Error
			require.ErrorAs(t, err, &refusal)
			require.True(t, domain.Storable(refusal.Detail), "it goes into the event as schema_error")
		}
	})
}
