package main

import (
	"context"

	"github.com/hooklog/hooklog/test/bench/rig"
)

var realPayloads = throughputFamily(
	scenario{name: "real-payloads", about: "GitHub's webhook bodies of 5 to 30 KB", senders: allSenders},
	func(ctx context.Context) (rig.Load, error) {
		payloads, err := rig.GitHubPayloads(ctx, 5_000, 30_000)
		return rig.Load{Payloads: payloads}, err
	},
)
