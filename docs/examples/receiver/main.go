// Command receiver prints each webhook whose signature is right.
//
//	WEBHOOK_SECRET=whsec_… go run ./docs/examples/receiver
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	hooklog "github.com/hooklog/hooklog/sdk/go"
)

func main() {
	address := flag.String("listen", "127.0.0.1:3000", "the address to listen on")
	flag.Parse()

	verifier, err := hooklog.NewVerifier(os.Getenv("WEBHOOK_SECRET"))
	if err != nil {
		log.Fatalf("WEBHOOK_SECRET: %v", err)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Receiving webhooks at http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, verifier.Middleware(http.HandlerFunc(receive))))
}

func receive(w http.ResponseWriter, r *http.Request) {
	event, err := hooklog.FromContext(r.Context()).Event()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Printf("verified %s %s %s\n", event.ID, event.Type, event.Data.Object)
}
