package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/hooklog/hooklog/cmd/internal/service"
	"github.com/hooklog/hooklog/dispatch"
	"github.com/hooklog/hooklog/domain"
	"github.com/hooklog/hooklog/projections"
	"github.com/hooklog/hooklog/schema"
	"github.com/hooklog/hooklog/store"
)

// node is one running Hooklog: its parts, wired together.
type node struct {
	settings   *settings
	log        zerolog.Logger
	listener   net.Listener
	publicURL  string
	store      *store.Store
	ledger     *projections.Ledger
	dispatcher *dispatch.Dispatcher
	chores     *dispatch.Chores
	service    *service.Service
}

// newNode readies the database and builds the parts, from settings that have been checked.
func newNode(ctx context.Context, s *settings, dev bool, listener net.Listener, log zerolog.Logger) (n *node, err error) {
	n = &node{settings: s, log: log, listener: listener, publicURL: s.publicURL(listener.Addr().(*net.TCPAddr))}
	keyring, _ := s.keyring()
	rootKeys, _ := s.rootKeys()
	proxy, _ := s.proxy()
	smtp, _ := s.smtp()
	if n.store, err = s.connect(ctx, log); err != nil {
		return nil, err
	}
	if err := n.prepareDatabase(ctx, keyring); err != nil {
		return nil, err
	}
	if n.ledger, err = projections.Open(ctx, n.store); err != nil {
		return nil, err
	}

	addresses := map[string]domain.AddressPolicy{domain.Test: s.AllowPrivateWebhooks, domain.Live: s.AllowPrivateWebhooks}
	if dev {
		addresses[domain.Test] = s.AllowPrivateWebhooks.WithLoopback()
	}
	sender := dispatch.NewSender(dispatch.SenderConfig{
		Store: n.store, Keyring: keyring, Headers: domain.NewHeaderNames(s.headerPrefix()), Timeout: s.DeliveryTimeout,
		Addresses: addresses, DNSServer: s.DNSServer, Proxy: proxy, PublicURL: n.publicURL,
	})
	n.dispatcher = dispatch.New(n.ledger, sender,
		domain.RetryPolicy{Initial: s.RetryInitial, MaxInterval: s.RetryMaxInterval, Window: s.RetryWindow},
		domain.HealthPolicy{BreakerThreshold: s.BreakerThreshold, WarnAfter: s.WarnAfter, DisableAfter: s.DisableAfter})
	n.chores = dispatch.NewChores(n.ledger)
	n.chores.SendMail(smtp, n.publicURL)
	n.service = &service.Service{
		Ledger: n.ledger, Sender: sender, Dispatcher: n.dispatcher, Keyring: keyring,
		RootKeys: rootKeys, MaxEventBytes: s.MaxEventBytes, Dispatches: s.has("dispatch"),
	}
	return n, nil
}

func (n *node) prepareDatabase(ctx context.Context, keyring *store.Keyring) error {
	// Migrate holds a lock between round trips. A node that froze there would keep others from starting, so most starts do without.
	if schema.Check(ctx, n.store.Work) != nil {
		if _, err := schema.Migrate(ctx, n.store.DirectConfig()); err != nil {
			return err
		}
	}
	if err := keyring.Check(ctx, n.store.Work); err != nil {
		return err
	}
	if err := n.store.AddPartitions(ctx); err != nil {
		return err
	}
	if err := n.store.SetRetentionDays(ctx, n.settings.RetentionDays); err != nil {
		return err
	}
	return n.store.SetMaxEventBytes(ctx, n.settings.MaxEventBytes)
}

// stopGrace is how long a stopping node may take, beyond the delivery timeout, to record what it sent.
const stopGrace = 10 * time.Second

// heapBallast is never touched, so it takes no memory itself. It lets that much more
// garbage gather between collections, where a higher GOGC would multiply a large heap too.
const heapBallast = 48 << 20

// run serves until ctx ends. It then finishes the requests under way, in both
// directions, and records them before it hands its lanes on.
func (n *node) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer runtime.KeepAlive(make([]byte, heapBallast))

	handler, monitoring := n.handlers(ctx)
	stopMonitoring, err := n.serveMonitoring(ctx, monitoring)
	if err != nil {
		return err
	}
	defer func() { _ = stopMonitoring() }()

	// These outlive ctx, since the work being wound up needs them.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBackground()
	for _, loop := range []func(context.Context){n.store.Listen, n.store.KeepTidy, n.ledger.Follow, n.ledger.KeepPruned, n.dispatcher.Run} {
		go loop(background)
	}

	var working sync.WaitGroup
	var serveErr error
	server := n.httpServer(handler)
	working.Go(func() {
		(&store.Leaser{Store: n.store, Dispatches: n.settings.has("dispatch"), Serve: n.serveLane}).Run(ctx)
	})
	working.Go(func() {
		if err := server.Serve(n.listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
			stop()
		}
	})
	n.log.Info().Str("address", n.listener.Addr().String()).Msg("listening")

	<-ctx.Done()
	n.log.Info().Msg("stopping")
	time.Sleep(n.settings.StopDelay) // for a load balancer to see that the node is not ready
	deadline, cancel := context.WithTimeout(background, n.settings.DeliveryTimeout+stopGrace)
	defer cancel()
	_ = server.Shutdown(deadline) // a client that outstays the deadline is cut off by the exit

	stopped := make(chan struct{})
	go func() {
		working.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
		return serveErr
	case <-time.After(stopGrace + n.settings.DeliveryTimeout):
		return errors.New("stopped before every attempt was recorded: those deliveries will be sent again")
	}
}

func (n *node) serveLane(ctx context.Context, lease *store.Lease) {
	switch lease.Lane {
	case store.IntakeLane:
		n.ledger.MoveIntake(ctx)
	case store.ChoresLane:
		n.chores.Run(ctx)
	default:
		n.dispatcher.Serve(ctx, lease)
	}
}
