package main

import (
	"github.com/hooklog/hooklog/test/bench/rig"
)

var overTLS = throughputFamily(
	scenario{name: "tls", about: "1 KiB events delivered over HTTPS", senders: allSenders, setup: rig.Setup{TLS: true}},
	fixedLoad(rig.Load{}),
)
