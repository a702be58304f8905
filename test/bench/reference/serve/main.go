// Command serve runs one reference sender in a process of its own, configured by the same
// variables as Hooklog. The benchmark builds and starts it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/hooklog/hooklog/test/bench/reference"
)

func main() {
	var tuning reference.RiverTuning
	tuning.Bind(flag.CommandLine)
	flag.Parse()
	if err := serve(flag.Arg(0), tuning); err != nil {
		log.Fatal(err)
	}
}

func serve(sender string, tuning reference.RiverTuning) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	address := os.Getenv("HOOKLOG_LISTEN")
	if address == "" {
		return fmt.Errorf("%s needs HOOKLOG_LISTEN", sender)
	}
	switch sender {
	case "ceiling":
		return reference.ServeCeiling(ctx, address)
	case "river":
		return reference.ServeRiver(ctx, address, os.Getenv("HOOKLOG_DATABASE_URL"), tuning)
	default:
		return fmt.Errorf("unknown sender %q: want ceiling or river", sender)
	}
}
