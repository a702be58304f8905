package hooklog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
)

// defaultMaxBodyBytes leaves room above Hooklog's default limit of 1 MiB of data.
const defaultMaxBodyBytes = 4 << 20

type contextKey struct{}

// Middleware lets only verified requests through, and answers the others with
// 400 or 413. The next handler may read the body again, or call [FromContext].
func (v *Verifier) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, cmp.Or(v.MaxBodyBytes, defaultMaxBodyBytes)))
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		if err != nil { // unlike a 400, this is retried
			http.Error(w, "the body did not arrive whole", http.StatusRequestTimeout)
			return
		}
		webhook, err := v.Verify(r.Header, body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), contextKey{}, webhook))
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// FromContext returns what [Verifier.Middleware] verified. Without it, the Webhook is empty.
func FromContext(ctx context.Context) Webhook {
	webhook, _ := ctx.Value(contextKey{}).(Webhook)
	return webhook
}
