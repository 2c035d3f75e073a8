package aws

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

// queue reads EC2's interruption warnings, which EventBridge sends to SQS.
type queue struct {
	*session
	// failure is that of the last attempt, or nil.
	failure atomic.Pointer[error]
	// clusters has those that the session works for. The queue gets the warnings of the whole account.
	clusters sync.Map
	start    sync.Once
	serving  chan struct{}
}

// serve starts to read at the first call, since until then no warning is known to be ours. q may be nil.
func (q *queue) serve(cluster string) {
	if q != nil {
		q.clusters.Store(cluster, true)
		q.start.Do(func() { close(q.serving) })
	}
}

// noticeLasts is well beyond the two minutes of a warning. An adopted instance may be stopped instead of terminated, and started again.
const noticeLasts = 10 * time.Minute

// warnedKey is the key in session.seen of an instance whose tag may not show its warning yet.
type warnedKey string

func (s *session) interrupted(i instance) bool {
	_, warned := s.seen.Get(warnedKey(i.id))
	at, _ := time.Parse(time.RFC3339, i.tags[tagInterrupted]) // No tag gives a time long ago.
	return warned || s.clock.Since(at) < noticeLasts || i.reasonCode == reclaimed
}

func (q *queue) url(ctx context.Context) (*string, error) {
	out, err := call(ctx, q.client, sqs.NewFromConfig(q.config).GetQueueUrl, &sqs.GetQueueUrlInput{QueueName: &q.endpoint.queue})
	return out.QueueUrl, err
}

// check returns a warning. q may be nil.
func (q *queue) check(ctx context.Context) error {
	if q == nil {
		return nil
	}
	_, err := q.url(ctx)
	if last := q.failure.Load(); err == nil && last != nil {
		err = *last
	}
	if err != nil {
		return invalid(v1alpha1.ReasonInvalidSpec, "interruptionQueue", "spot nodes are not drained, because the queue cannot be read: %v", err)
	}
	return nil
}

func (q *queue) run(ctx context.Context) {
	select {
	case <-q.serving:
	case <-ctx.Done():
	}
	var url *string
	for ctx.Err() == nil {
		var err error
		if url == nil {
			url, err = q.url(ctx)
		}
		if err == nil {
			err = q.receive(ctx, url)
		}
		if q.failure.Store(map[bool]*error{true: &err}[err != nil]); err != nil {
			select {
			case <-q.clock.After(5 * q.options.PollInterval):
			case <-ctx.Done():
			}
		}
	}
}

// receive waits for messages. It leaves one that it could not act on in the queue, which delivers it again.
func (q *queue) receive(ctx context.Context, url *string) error {
	out, err := call(ctx, q.client, sqs.NewFromConfig(q.config).ReceiveMessage,
		&sqs.ReceiveMessageInput{QueueUrl: url, MaxNumberOfMessages: 10, WaitTimeSeconds: 20, VisibilityTimeout: 10})
	for _, m := range out.Messages {
		failed := q.handle(ctx, text(m.Body))
		if failed == nil {
			_, failed = call(ctx, q.client, sqs.NewFromConfig(q.config).DeleteMessage, &sqs.DeleteMessageInput{QueueUrl: url, ReceiptHandle: m.ReceiptHandle})
		}
		err = providers.Combine(err, failed)
	}
	return err
}

// handle records a warning on the instance, so that it outlasts a restart. It ignores any other message.
func (q *queue) handle(ctx context.Context, body string) error {
	var event struct {
		Type   string `json:"detail-type"`
		Detail struct {
			Instance string `json:"instance-id"`
		}
	}
	if _ = json.Unmarshal([]byte(body), &event); event.Type != "EC2 Spot Instance Interruption Warning" {
		return nil
	}
	i, err := q.readInstance(ctx, event.Detail.Instance)
	if err != nil || i == nil || !i.exists() || i.tags[tagName] == "" {
		return err
	} else if _, ours := q.clusters.Load(i.owner().Cluster); !ours {
		return nil
	}
	q.seen.Set(warnedKey(i.id), true, lagWindow)
	q.options.Notify(i.owner())
	defer q.poller.Touch(i.owner())
	return q.tag(ctx, tags{tagInterrupted: q.clock.Now().UTC().Format(time.RFC3339)}, i.id)
}
