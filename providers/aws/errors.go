package aws

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/httpapi"
	"github.com/managednode/operator/providers/internal/message"
)

// meaning is what some of AWS's error codes say.
type meaning struct {
	codes          *regexp.Regexp
	kind           providers.Kind
	reason, advice string
	retryAfter     time.Duration
}

func codes(pattern string) *regexp.Regexp { return regexp.MustCompile(`^(?:` + pattern + `)$`) }

// meanings are tried in order, and the first match wins. Each of these is a refusal, although EC2 sends some with a status of 500 or more.
var meanings = []meaning{
	{codes: codes(`RequestLimitExceeded|Throttling(Exception)?|RequestThrottled|TooManyRequestsException`), kind: providers.Throttled, retryAfter: 15 * time.Second},
	{codes: codes(`Insufficient(Instance|Host|Volume)?Capacity|UnfulfillableCapacity|Unsupported|SpotMaxPriceTooLow`), kind: providers.SoldOut},
	{codes: codes(`InsufficientFreeAddressesInSubnet`), kind: providers.SoldOut, reason: v1alpha1.ReasonOutOfCapacity},
	{codes: codes(`\w+LimitExceeded|MaxSpotInstanceCountExceeded`), kind: providers.Exhausted, reason: v1alpha1.ReasonQuotaExceeded, advice: "raise the quota in Service Quotas"},
	{
		codes: codes(`AuthFailure\.ServiceLinkedRoleCreationNotPermitted`), kind: providers.Unauthorized,
		advice: "run once: aws iam create-service-linked-role --aws-service-name spot.amazonaws.com",
	},
	{
		codes: codes(`AuthFailure|InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken(Exception)?|RequestExpired|UnrecognizedClientException|InvalidSignatureException`),
		kind:  providers.Unauthorized, reason: v1alpha1.ReasonInvalidCredentials, advice: "check the credentials, and that the region is enabled",
	},
	{codes: codes(`UnauthorizedOperation|AccessDenied(Exception)?|OptInRequired|Blocked`), kind: providers.Unauthorized, advice: "check the operator's IAM policy"},
	{codes: codes(`IncorrectModificationState`), kind: providers.Throttled, retryAfter: time.Minute, advice: "the volume's last modification must end first, which can take hours"},
	{codes: codes(`Incorrect\w*State|VolumeInUse|ConcurrentTagAccess`), kind: providers.Queued, retryAfter: busyPause},
	{codes: codes(`.*NotFound(Exception)?|NoSuchEntity|InvalidPlacementGroup\.Unknown|.*NonExistentQueue|QueueDoesNotExist`), kind: providers.NotFound},
	{codes: codes(`OperationNotPermitted`), kind: providers.Invalid, reason: v1alpha1.ReasonDeletionProtected},
	{codes: codes(`Invalid.*|MissingParameter|VolumeModificationRateExceeded`), kind: providers.Invalid},
}

// failure is an error with what AWS said.
type failure struct {
	error
	code string
	// refused says that the call has had no effect.
	refused bool
}

func (f failure) Unwrap() error { return f.error }

func newFailure(typed *providers.Error, cause error) failure {
	f := failure{error: typed, refused: typed.Kind != providers.Unavailable || httpapi.NotSent(cause)}
	if answer, ok := errors.AsType[smithy.APIError](cause); ok {
		f.code = answer.ErrorCode()
	}
	return f
}

func codeOf(err error) string {
	f, _ := errors.AsType[failure](err)
	return f.code
}

// unanswered reports whether a call may have had its effect in spite of err.
func unanswered(err error) bool {
	f, sent := errors.AsType[failure](err)
	return sent && !f.refused
}

func statusOf(err error) int {
	if reply, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return reply.HTTPStatusCode()
	}
	return 0
}

// explain names the call as IAM does.
func (c *client) explain(err error) *providers.Error {
	action := "a call to AWS"
	if op, ok := errors.AsType[*smithy.OperationError](err); ok {
		action, err = strings.ToLower(op.Service())+":"+op.Operation(), op.Err
	}
	answer, answered := errors.AsType[smithy.APIError](err)
	if !answered {
		return providers.Errorf(providers.Unavailable, "%s failed: %s", action, c.redact(err.Error()))
	}
	typed := providers.Errorf(httpapi.Kind(statusOf(err)), "%s failed with %s", action, c.redact(answer.ErrorCode()+": "+answer.ErrorMessage()))
	for _, m := range meanings {
		if m.codes.MatchString(answer.ErrorCode()) {
			return message.RetryAfter(m.retryAfter, message.Reclassify(typed, m.kind, m.reason, m.advice))
		}
	}
	if typed.Kind == providers.NotFound {
		typed.Kind = providers.Unavailable // That is a gateway's answer, not the service's.
	}
	return typed
}

// blobs are tokens, user data, and the encoded details of a denial.
var blobs = regexp.MustCompile(`(Encoded authorization failure message: )?[-\w+/=.]{100,}`)

var excerpts = message.Filter{MaxLength: 500, Hide: func(s string) string { return blobs.ReplaceAllString(s, message.Placeholder) }}

func (c *client) redact(s string) string {
	return strings.TrimSuffix(excerpts.Excerpt(s, c.endpoint.keys.SecretAccessKey, c.endpoint.keys.SessionToken), ".")
}

// forOneNode keeps a refusal that concerns one instance or volume from pausing the calls of other nodes, or from being repeated at once.
func forOneNode(err error) error {
	switch providers.KindOf(err) {
	case providers.Exhausted:
		return message.Reclassify(err, providers.Invalid, v1alpha1.ReasonQuotaExceeded, "")
	case providers.SoldOut:
		return message.Reclassify(err, providers.OutOfCapacity, "", "")
	}
	return err
}

// launchFailure is for an instance that EC2 accepted, and terminated before it ran.
func launchFailure(i instance) *providers.Error {
	text := fmt.Sprintf("EC2 terminated instance %s at its launch (%s)", i.id, i.why())
	switch _, code, _ := strings.Cut(i.reasonCode, "."); code {
	case "InsufficientInstanceCapacity", "SpotInstanceTermination":
		return providers.Errorf(providers.SoldOut, "%s", text)
	case "VolumeLimitExceeded":
		return providers.Errorf(providers.Exhausted, "%s; raise the quota in Service Quotas", text)
	}
	if i.reasonCode == "Client.InternalError" || strings.Contains(i.reasonCode, "KMS") {
		return providers.Invalidf(v1alpha1.ReasonInvalidDisk, "%s; check that the operator's role may use the KMS keys of the volume and of the AMI", text)
	}
	return providers.Errorf(providers.Failed, "%s", text)
}
