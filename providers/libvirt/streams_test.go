package libvirt

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/digitalocean/go-libvirt/socket"
	. "github.com/onsi/gomega"
)

func TestNothingFollowsTheEndOfAStream(t *testing.T) {
	g := NewWithT(t)
	packet := func(serial int32, kind, status uint32, payload string) []byte {
		start := packetStart{uint32(binary.Size(packetStart{}) + len(payload)), socket.Header{Serial: serial, Type: kind, Status: status}}
		data, err := binary.Append(nil, binary.BigEndian, start)
		g.Expect(err).NotTo(HaveOccurred())
		return append(data, payload...)
	}
	var (
		end      = packet(1, socket.Stream, socket.StatusContinue, "")
		download = slices.Concat(packet(1, socket.Reply, socket.StatusOK, ""), packet(1, socket.Stream, socket.StatusContinue, "login:"), end)
		failure  = packet(2, socket.Stream, socket.StatusError, "no space")
		reply    = packet(3, socket.Reply, socket.StatusOK, "done")
	)
	client, server := net.Pipe()
	go func() {
		_, _ = server.Write(slices.Concat(download, end, failure, failure, reply)) // A failure shows in what is read.
		_ = server.Close()
	}()
	g.Expect(io.ReadAll(endStreamsOnce(client))).To(Equal(slices.Concat(download, failure, reply)))
}
