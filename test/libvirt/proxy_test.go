//go:build libvirt

package libvirt

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/libvirtd"
)

// mutating has the procedures of libvirt's remote protocol by which the provider changes something, by their numbers.
var mutating = map[uint32]string{
	9: "DomainCreate", 11: "DomainDefineXML", 12: "DomainDestroy", 29: "DomainSetAutostart", 33: "DomainShutdown", 93: "StorageVolCreateXML",
	94: "StorageVolDelete", 125: "StorageVolCreateXMLFrom", 208: "StorageVolUpload", 231: "DomainUndefineFlags", 260: "StorageVolResize", 264: "DomainSetMetadata",
}

// proxy passes a socket on to libvirtd, and can lose the answer to one call.
type proxy struct {
	socket string

	mu sync.Mutex
	// strike is called after a mutating call has been passed on. If it returns true, the client gets no more answers.
	strike func(procedure string) bool
}

func (p *proxy) setStrike(strike func(procedure string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.strike = strike
}

func newProxy(t *testing.T, host *libvirtd.Host) *proxy {
	p := &proxy{socket: filepath.Join(host.Dir, "proxy-sock")}
	listener := must(new(net.ListenConfig).Listen(t.Context(), "unix", p.socket))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client, host.Socket())
		}
	}()
	return p
}

func (p *proxy) spec(name string) v1alpha1.LibvirtHost {
	return v1alpha1.LibvirtHost{Name: v1alpha1.Name(name), URI: "qemu:///system?socket=" + p.socket}
}

func (p *proxy) serve(client net.Conn, socket string) {
	defer client.Close()
	daemon, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
	if err != nil {
		return
	}
	var answering sync.Mutex
	go func() {
		// The daemon's side stays open until its next answer, or it could drop the last call unread.
		defer daemon.Close()
		defer client.Close()
		for message, err := readMessage(daemon); err == nil; message, err = readMessage(daemon) {
			answering.Lock()
			_, err = client.Write(message)
			if answering.Unlock(); err != nil {
				return
			}
		}
	}()
	for message, err := readMessage(client); err == nil; message, err = readMessage(client) {
		answering.Lock()
		_, _ = daemon.Write(message) // If the daemon has gone, the other direction ends the connection.
		if p.strikes(message) {
			_ = client.Close()
		}
		answering.Unlock()
	}
	time.AfterFunc(time.Second, func() { _ = daemon.Close() })
}

// strikes reads the header: length, program, version, procedure and type, of which 0 is a call.
func (p *proxy) strikes(message []byte) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	procedure := mutating[binary.BigEndian.Uint32(message[12:])]
	return p.strike != nil && procedure != "" && binary.BigEndian.Uint32(message[16:]) == 0 && p.strike(procedure)
}

func readMessage(from io.Reader) ([]byte, error) {
	message := make([]byte, 4)
	if _, err := io.ReadFull(from, message); err != nil {
		return nil, err
	}
	message = append(message, make([]byte, binary.BigEndian.Uint32(message)-4)...)
	_, err := io.ReadFull(from, message[4:])
	return message, err
}
