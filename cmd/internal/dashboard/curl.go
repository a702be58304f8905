package dashboard

import (
	"fmt"
	"strings"

	"github.com/hooklog/hooklog/cmd/internal/service"
)

// The shell does the signing, with a secret that its user already has: a
// signature made here would let a member forge what only an admin may send.
// The body goes through a pipe, since it may be longer than an argument can be.
const curlScript = `body=%s
id=%s t=$(date +%%s)
decode() { case $1 in whsec_*) printf %%s "${1#whsec_}" | openssl base64 -d -A ;; *) printf %%s "$1" ;; esac; }
key=$(decode "$WEBHOOK_SECRET" | od -An -vtx1 | tr -d ' \n')
v1=$(printf %%s "$t.$body" | openssl dgst -sha256 -hmac "$WEBHOOK_SECRET" -r | cut -d' ' -f1)
standard=$(printf %%s "$id.$t.$body" | openssl dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | openssl base64 -A)
printf %%s "$body" | curl --globoff --include %s \
  -H 'Content-Type: application/json' \
  -H %s"t=$t,v1=$v1" \
  -H "webhook-id: $id" -H "webhook-timestamp: $t" -H "webhook-signature: v1,$standard" \
  -H %s \
  -H %s \
  -H %s \
  -H %s \
  --data-binary @-`

// curlCommand sends a delivery's request again from a POSIX shell.
func curlCommand(delivery service.Delivery, request service.Request) string {
	header := func(name string, value any) string { return quote(fmt.Sprint(name, ": ", value)) }
	names := request.Headers
	return fmt.Sprintf(curlScript, quote(string(request.Body)), quote(delivery.Event), quote(request.URL), header(names.Signature, ""),
		header(names.EventID, delivery.Event), header(names.Event, delivery.EventType),
		header(names.DeliveryID, delivery.ID), header(names.Attempt, delivery.AttemptCount+1))
}

// quote makes text one word that the shell expands nothing in.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
