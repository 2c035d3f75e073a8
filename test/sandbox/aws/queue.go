package aws

import (
	"crypto/md5" //nolint:gosec // SQS uses it.
	"fmt"
	"slices"
	"time"
)

type queued struct {
	handle, body string
	hiddenUntil  time.Time
}

func (s *Server) queueURL(r request) reply {
	if r.Get("QueueName") != Queue {
		return refuse("QueueDoesNotExist", "The specified queue does not exist.")
	}
	return answer(`{"QueueUrl":"https://sqs.invalid/%s/%s"}`, Account, Queue)
}

func (s *Server) receive(request) reply {
	m := find(s.messages, func(m *queued) bool { return time.Now().After(m.hiddenUntil) })
	if m == nil {
		out := answer("{}")
		out.empty = true
		return out
	}
	m.hiddenUntil = time.Now().Add(time.Second)
	return answer(`{"Messages":[{"ReceiptHandle":%q,"Body":%q,"MD5OfBody":"%x"}]}`, m.handle, m.body, md5.Sum([]byte(m.body))) //nolint:gosec // SQS uses it.
}

func (s *Server) deleteMessage(r request) reply {
	s.messages = slices.DeleteFunc(s.messages, func(m *queued) bool { return m.handle == r.Get("ReceiptHandle") })
	return answer("{}")
}

// Send puts a message into the queue.
func (s *Server) Send(body string) {
	s.locked(func() { s.messages = append(s.messages, &queued{handle: s.newID("message"), body: body}) })
}

// Queued returns how many messages have not been deleted.
func (s *Server) Queued() (n int) {
	s.locked(func() { n = len(s.messages) })
	return n
}

// Warn sends the two-minute warning for an instance, as EventBridge does.
func (s *Server) Warn(id string) {
	s.Send(fmt.Sprintf(`{"version":"0","source":"aws.ec2","detail-type":"EC2 Spot Instance Interruption Warning","detail":{"instance-id":%q,"instance-action":"terminate"}}`, id))
}

// Reclaim terminates a spot instance.
func (s *Server) Reclaim(id string) {
	s.change(func() { s.shutDown(s.instance(id), "Server.SpotInstanceTermination", s.actionTime) })
}
