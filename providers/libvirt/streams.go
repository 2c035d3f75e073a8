package libvirt

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/digitalocean/go-libvirt/socket"
)

// streamsEndOnce drops the packets that follow the end of a stream. libvirtd can announce the end of a download twice,
// and the library deadlocks if a packet comes for a call that is just returning. Closing the connection does not free it.
type streamsEndOnce struct {
	net.Conn
	packet bytes.Buffer
	// ended has the serial numbers of the calls whose streams have ended.
	ended map[int32]bool
}

func endStreamsOnce(conn net.Conn) net.Conn {
	return &streamsEndOnce{Conn: conn, ended: map[int32]bool{}}
}

// packetStart is how each packet begins. Length counts all of it.
type packetStart struct {
	Length uint32
	socket.Header
}

func (c *streamsEndOnce) Read(p []byte) (int, error) {
	for c.packet.Len() == 0 {
		var start packetStart
		if err := binary.Read(io.TeeReader(c.Conn, &c.packet), binary.BigEndian, &start); err != nil {
			c.packet.Reset()
			return 0, err
		}
		payload, err := io.CopyN(&c.packet, c.Conn, int64(start.Length)-int64(c.packet.Len()))
		switch {
		case err != nil:
			c.packet.Reset()
			return 0, err
		case start.Type != socket.Stream:
		case c.ended[start.Serial]:
			c.packet.Reset()
		case payload == 0 || start.Status != socket.StatusContinue:
			c.ended[start.Serial] = true
		}
	}
	return c.packet.Read(p)
}
