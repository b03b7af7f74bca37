package controlplane

import (
	"io"
	"net"
)

// service does what kube-proxy would: it hands each connection to the next backend that takes it.
type service struct{ net.Listener }

func startService(backends func() []string) (service, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return service{}, err
	}
	go func() {
		for turn := 0; ; turn++ {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go forward(caller, backends(), turn)
		}
	}()
	return service{listener}, nil
}

func (s service) port() int32 { return int32(s.Addr().(*net.TCPAddr).Port) }

func forward(caller net.Conn, backends []string, turn int) {
	defer caller.Close()
	for i := range backends {
		backend, err := net.Dial("tcp", backends[(turn+i)%len(backends)])
		if err != nil {
			continue
		}
		go func() {
			_, _ = io.Copy(backend, caller)
			_ = backend.Close()
		}()
		_, _ = io.Copy(caller, backend)
		return
	}
}
