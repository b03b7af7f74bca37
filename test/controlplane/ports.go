package controlplane

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync/atomic"
)

// Kernels give outgoing connections ports above these, so none takes the port of a server that is restarting.
const lowestPort, portCount = 12000, 20000

// ports hands out each free port once, from a random start, as several clusters may run side by side.
type ports struct{ last atomic.Int64 }

func newPorts() *ports {
	p := &ports{}
	p.last.Store(rand.Int64N(portCount))
	return p
}

func (p *ports) next() int {
	var err error
	for range portCount {
		port := lowestPort + int(p.last.Add(1)%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", net.JoinHostPort(loopback, strconv.Itoa(port))); err == nil {
			_ = listener.Close()
			return port
		}
	}
	panic(err)
}
