package main

import (
	"github.com/hooklog/hooklog/test/bench/rig"
)

var sqlEmit = throughputFamily(
	scenario{name: "sql-emit", about: "1 KiB events from the application's transactions", senders: durableSenders},
	fixedLoad(rig.Load{Route: rig.ViaSQL}),
)
