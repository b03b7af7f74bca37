package controlplane

import (
	"bytes"
	"io"
	"net"
	"time"
)

// service does what kube-proxy would: it hands each connection to the next backend that takes it.
type service struct{ net.Listener }

// startService delays what it forwards by half of the round trip in each direction.
func startService(backends func() []string, roundTrip time.Duration) (service, error) {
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
			go forward(caller, backends(), turn, roundTrip/2)
		}
	}()
	return service{listener}, nil
}

func (s service) port() int32 { return int32(s.Addr().(*net.TCPAddr).Port) }

func forward(caller net.Conn, backends []string, turn int, delay time.Duration) {
	defer caller.Close()
	for i := range backends {
		backend, err := net.Dial("tcp", backends[(turn+i)%len(backends)])
		if err != nil {
			continue
		}
		go func() {
			copyDelayed(backend, caller, delay)
			_ = backend.Close()
		}()
		copyDelayed(caller, backend, delay)
		return
	}
}

// copyDelayed copies as a network with that latency and no limit on bandwidth would.
func copyDelayed(to io.Writer, from io.Reader, delay time.Duration) {
	if delay == 0 {
		_, _ = io.Copy(to, from)
		return
	}
	line := delayLine{delay, make(chan packet, 1024)}
	go func() {
		defer close(line.packets)
		_, _ = io.Copy(line, from)
	}()
	for p := range line.packets {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // If this side has gone, the copy in the other direction ends the connection.
	}
}

type packet struct {
	data []byte
	due  time.Time
}

// delayLine is a writer that notes when each write is due to arrive.
type delayLine struct {
	delay   time.Duration
	packets chan packet
}

func (l delayLine) Write(data []byte) (int, error) {
	l.packets <- packet{bytes.Clone(data), time.Now().Add(l.delay)}
	return len(data), nil
}
