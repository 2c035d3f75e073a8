package aws

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/utils/clock"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/pool"
)

const (
	keyID, keySecret, keyToken = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN" //nolint:gosec // These are names.
	callTimeout                = 30 * time.Second
)

// endpoint is all that a session depends on.
type endpoint struct {
	region, url, role, externalID, queue string
	// keys are empty for the operator's own role.
	keys aws.Credentials
}

func newEndpoint(settings v1alpha1.Provider, secrets pool.Secrets) (endpoint, error) {
	spec := settings.AWS
	e := endpoint{region: string(spec.Region), url: string(spec.Endpoint), role: spec.RoleARN, externalID: string(spec.ExternalID), queue: string(spec.InterruptionQueue)}
	if u, err := url.Parse(e.url); err == nil && u.Scheme == "http" {
		if host, _ := netip.ParseAddr(u.Hostname()); !host.IsLoopback() && u.Hostname() != "localhost" {
			return e, invalid(v1alpha1.ReasonInvalidServer, "endpoint", "plain HTTP would expose join tokens; use https")
		}
	}
	if name := string(spec.CredentialsSecret); name != "" {
		value := func(key string) string { return strings.TrimSpace(secrets[name].Text(key)) }
		if e.keys = (aws.Credentials{AccessKeyID: value(keyID), SecretAccessKey: value(keySecret), SessionToken: value(keyToken)}); !e.keys.HasKeys() {
			return e, invalid(v1alpha1.ReasonInvalidCredentials, "credentialsSecret", "the Secret %s needs the keys %s and %s", name, keyID, keySecret)
		}
	}
	return e, nil
}

// client has the credentials of an endpoint.
type client struct {
	endpoint endpoint
	clock    clock.Clock
	config   aws.Config
	// unusable is why there is no config.
	unusable error
	account  atomic.Pointer[string]
	login    gate.Pause
}

func newClient(e endpoint, c clock.Clock) *client {
	loaded, err := e.load(context.Background())
	return &client{endpoint: e, clock: c, config: loaded, unusable: err}
}

// load makes no call. It leaves out the metadata service, whose role is the node's and not the operator's. The SDK retries nothing.
func (e endpoint) load(ctx context.Context) (aws.Config, error) {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(e.region), config.WithEC2IMDSClientEnableState(imds.ClientDisabled), config.WithLogger(logging.Nop{}),
		config.WithRetryer(func() aws.Retryer { return aws.NopRetryer{} }), config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(callTimeout)),
	}
	if e.url != "" {
		options = append(options, config.WithBaseEndpoint(e.url))
	}
	if e.keys.HasKeys() {
		options = append(options, config.WithCredentialsProvider(credentials.StaticCredentialsProvider{Value: e.keys}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return loaded, err
	}
	counted := httpapi.Counted("aws", plainBodies(loaded.HTTPClient))
	if loaded.HTTPClient = smithyhttp.ClientDoFunc(counted); e.role != "" {
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), e.role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = "managednode", optional(e.externalID)
		}), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return loaded, nil
}

// plainBodies hides the WriteTo of a request's body. The SDK closes the body when the reply begins, after which
// that method fails. If net/http has yet to look for the body's end by then, it drops the connection under the reply.
func plainBodies(next aws.HTTPClient) httpapi.TransportFunc {
	return func(r *http.Request) (*http.Response, error) {
		if r.ContentLength > 0 {
			r.Body = struct{ io.ReadCloser }{r.Body}
		}
		return next.Do(r)
	}
}

// connect has credentials before a call is made, so that their failure is never taken for the call's.
func (c *client) connect(ctx context.Context) error {
	return c.login.Try(ctx, c.clock, func() (err error) {
		if err = c.unusable; err == nil {
			_, err = c.config.Credentials.Retrieve(ctx)
		}
		if err != nil {
			return c.noCredentials(err)
		}
		return nil
	})
}

func (c *client) noCredentials(err error) error {
	_, unanswered := errors.AsType[*smithyhttp.RequestSendError](err)
	_, answered := errors.AsType[smithy.APIError](err)
	typed, status := c.explain(err), statusOf(err)
	if unanswered || typed.Kind == providers.Throttled || status != 0 && !httpapi.Refused(status) {
		return typed
	} else if !answered {
		typed.Message = "the operator has no AWS credentials: " + c.redact(err.Error())
	}
	return message.RetryAfter(time.Minute, message.Reclassify(typed, providers.Unauthorized, v1alpha1.ReasonInvalidCredentials,
		"check the operator's role from IRSA or Pod Identity, or the group's credentialsSecret and roleARN"))
}

// scope identifies the account and the region.
func (c *client) scope(ctx context.Context) (string, error) {
	if c.account.Load() == nil {
		identity, err := call(ctx, c, sts.NewFromConfig(c.config).GetCallerIdentity, &sts.GetCallerIdentityInput{})
		if err != nil {
			return "", err
		} else if identity.Account == nil {
			return "", providers.Errorf(providers.Unavailable, "the reply to sts:GetCallerIdentity names no account")
		}
		c.account.Store(identity.Account)
	}
	return *c.account.Load() + "/" + c.endpoint.region, nil
}

// ec2 returns a new client, which is cheap. One that a session kept would have the linker keep all of EC2's operations.
func (c *client) ec2() *ec2.Client { return ec2.NewFromConfig(c.config) }

// operation is a method of one of the SDK's clients.
type operation[In, Out, Options any] = func(context.Context, *In, ...func(*Options)) (*Out, error)

// call returns a typed error, and never a nil output.
func call[In, Out, Options any](ctx context.Context, c *client, op operation[In, Out, Options], in *In) (*Out, error) {
	if err := c.connect(ctx); err != nil {
		return new(Out), err
	}
	out, err := op(ctx, in)
	if err != nil {
		return new(Out), newFailure(c.explain(err), err)
	}
	return out, nil
}

// send is call for a reply that is of no use.
func send[In, Out any](ctx context.Context, c *client, op operation[In, Out, ec2.Options], in In) error {
	_, err := call(ctx, c, op, &in)
	return err
}

// pages reads a whole list. token points into in.
func pages[In, Out, Item any](
	ctx context.Context, c *client, op operation[In, Out, ec2.Options], in *In, token **string, read func(*Out) ([]Item, *string),
) (all []Item, _ error) {
	for {
		out, err := call(ctx, c, op, in)
		if err != nil {
			return nil, err
		}
		items, next := read(out)
		if all = append(all, items...); text(next) == "" {
			return all, nil
		} else if text(next) == text(*token) {
			return nil, providers.Errorf(providers.Unavailable, "EC2 repeats a page of a list")
		}
		*token = next
	}
}

func text(s *string) string { return aws.ToString(s) }

func optional[S ~string](s S) *string {
	if s == "" {
		return nil
	}
	return new(string(s))
}
