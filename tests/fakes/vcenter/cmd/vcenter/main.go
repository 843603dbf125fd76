// Command vcenter is the lab's vCenter: govmomi's simulator, a fault proxy in
// front of it, a stand-in for its guests, and an HTTP interface to steer them.
package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"mooring.test/vcenter/internal/guest"
	"mooring.test/vcenter/internal/proxy"
	"mooring.test/vcenter/internal/sim"
)

var (
	proxyAddress   = flag.String("proxy", "127.0.0.1:0", "where the product finds vCenter, with faults")
	directAddress  = flag.String("direct", "127.0.0.1:0", "where govc finds it, without")
	controlAddress = flag.String("control", "127.0.0.1:0", "where to serve the control interface")
	nodes          = flag.String("nodes", "", "the script that boots VMs as containers; without it, guests are stand-ins")
	strict         = flag.Bool("strict", false, "behave as a real vCenter may, where the simulator is kinder")
	apiVersion     = flag.String("api-version", "8.0.3.0", "the vSphere API version to claim")
)

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime | log.Lmicroseconds | log.LUTC)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	c, err := assemble(ctx)
	if err != nil {
		return err
	}
	defer c.vcenter.RemoveFiles()
	listener, err := net.Listen("tcp", *controlAddress)
	if err != nil {
		return err
	}
	c.address = listener.Addr().String()
	if err := json.NewEncoder(os.Stdout).Encode(c.about()); err != nil {
		return err
	}

	failed := make(chan error, 1)
	go func() { failed <- http.Serve(listener, c.routes()) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

func assemble(ctx context.Context) (*control, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, err
	}
	direct := &tls.Config{Certificates: []tls.Certificate{*authority.current.Load()}}
	vcenter, err := sim.Start(ctx, *directAddress, *apiVersion, *strict, direct)
	if err != nil {
		return nil, err
	}
	c := &control{authority: authority, vcenter: vcenter, guests: guest.Start(vcenter)}
	c.guests.BootContainers(*nodes)
	c.proxy, err = proxy.Start(vcenter, *proxyAddress, authority.serving())
	return c, err
}
