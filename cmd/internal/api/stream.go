package api

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humamux"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/domain"
)

const (
	streamType = "text/event-stream"
	// quietTime is well under the minute after which proxies end a silent response.
	quietTime = 15 * time.Second
	// stallTime is how long a client may take no bytes before it is dropped. It can resume.
	stallTime = 30 * time.Second
)

func (a *API) streamRoute() {
	const path = "/v1/events/stream"
	register(a, route{"GET " + path, "streamEvents", "Events", "Stream events as they come, as Server-Sent Events", domain.MayRead, http.StatusOK},
		func(ctx context.Context, c service.Caller, in *service.StreamParams) (*huma.StreamResponse, error) {
			stream, err := a.service.Stream(ctx, c, *in)
			return &huma.StreamResponse{Body: func(response huma.Context) {
				defer stream.Close()
				ctx.Value(callKey{}).(call).release() // an open stream holds no body
				request, w := humamux.Unwrap(response)
				WriteStream(a.stopping, w, request, stream, writeEvent)
			}}, err
		})
	a.huma.OpenAPI().Paths[path].Get.Responses["200"].Content = map[string]*huma.MediaType{streamType: {
		Schema:  &huma.Schema{Type: huma.TypeString},
		Example: "id: evt_01h455vb4pex5vsknk084sn02q\nevent: invoice.paid\ndata: {\"id\":\"evt_01h455vb4pex5vsknk084sn02q\",…}\n\n",
	}}
}

// writeEvent can use one data line, since compact JSON has no line breaks.
func writeEvent(w io.Writer, event *domain.Event) error {
	_, err := fmt.Fprintf(w, "id: %s\nevent: %s\ndata: %s\n\n", event.ID, event.Type, event.Body)
	return err
}

// cursorLines is usually empty. An id with no data is no event, but a client that follows the standard resumes from it.
func cursorLines(stream *service.Stream) string {
	switch id, needed := stream.NewCursor(); {
	case !needed:
		return ""
	case stream.CursorEvents: // no event's type has a colon
		return "id: " + id + "\nevent: hooklog:cursor\ndata: {}\n"
	default:
		return "id: " + id + "\n"
	}
}

// WriteStream answers with Server-Sent Events, each as write spells it, until
// the client leaves or stalls, the stream ends, or stopping does.
func WriteStream(stopping context.Context, w http.ResponseWriter, r *http.Request, stream *service.Stream, write func(io.Writer, *domain.Event) error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	response := http.NewResponseController(w)
	defer context.AfterFunc(stopping, func() {
		cancel()
		_ = response.SetWriteDeadline(time.Now().Add(time.Second)) // a stalled client must not hold up the stop
	})()

	w.Header().Set("Content-Type", streamType)
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back until its buffer fills
	_, err := io.WriteString(w, ": open\nretry: 1000\n"+cursorLines(stream)+"\n")

	// Events that are ready go out together: it flushes only before it waits.
	for wait := time.Duration(0); err == nil; {
		var event *domain.Event
		if event, err = stream.Next(ctx, wait); err != nil || ctx.Err() != nil {
			return
		}
		_ = response.SetWriteDeadline(time.Now().Add(stallTime))
		switch {
		case event != nil:
			wait, err = 0, write(w, event)
		case wait == 0:
			if lines := cursorLines(stream); lines != "" {
				_, err = io.WriteString(w, lines+"\n")
			}
			wait, err = quietTime, cmp.Or(err, response.Flush())
		default:
			wait = 0
			_, err = io.WriteString(w, ": still here\n\n")
		}
	}
}
