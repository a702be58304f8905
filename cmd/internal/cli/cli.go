// Package cli is the commands that are clients of a running Hooklog. They reach
// it through the Go SDK, as any other program would.
package cli

import (
	"errors"
	"fmt"
	"net"
	"net/url"

	hooklog "github.com/hooklog/hooklog/sdk/go"
)

// Commands is for embedding in the binary's kong grammar.
type Commands struct {
	Listen     listenCommand     `cmd:"" help:"Forward events to a local app, signed as deliveries are."`
	Publish    publishCommand    `cmd:"" help:"Publish an event, or a file of them."`
	Events     eventsCommand     `cmd:"" help:"List, show, replay and erase events."`
	Endpoints  endpointsCommand  `cmd:"" help:"Manage webhook endpoints."`
	Deliveries deliveriesCommand `cmd:"" help:"List deliveries, show their attempts, redeliver and skip."`
	Replay     replayCommand     `cmd:"" help:"Send a time range again."`
	Verify     verifyCommand     `cmd:"" help:"Check a webhook's signature, and say why it does not match."`
}

// Explain puts a client's error in terms of the command line. It leaves other errors as they are.
func Explain(err error) error {
	if call, ok := errors.AsType[*url.Error](err); ok && neverConnected(call) {
		return fmt.Errorf("%w: is Hooklog running there?", err)
	}
	refusal, ok := errors.AsType[*hooklog.Error](err)
	if !ok {
		return err
	}
	switch refusal.Code {
	case "org_required":
		return errors.New("this key spans orgs: name one with --org or HOOKLOG_ORG")
	case "wrong_mode":
		return fmt.Errorf("%s: commands work in test mode, or in live mode with --live", plain(err.Error()))
	default:
		return errors.New(plain(err.Error()))
	}
}

func neverConnected(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial"
}
