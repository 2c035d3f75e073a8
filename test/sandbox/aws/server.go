// Package aws is a small fake of EC2, and of as much of STS, IAM, EKS, SSM, SQS and the Price List API as the provider uses. The real SDK talks to it.
//
// It has what moto lacks: client tokens that count per zone, reads that lag, capacity errors and interruptions.
package aws

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/test/sandbox/iaas"
)

// What the account has from the start.
const (
	Account   = "111122223333"
	Region    = "eu-west-1"
	KeyID     = "AKIAFAKE"
	SecretKey = "aws-secret-access-key" //nolint:gosec // It opens only this fake.
	Cluster   = "lab"
	Profile   = "managednode-node"
	NodeRole  = "arn:aws:iam::" + Account + ":role/" + Profile
	Queue     = "managednode"
	ZoneA     = Region + "a"
	ZoneB     = Region + "b"
	// DeniedKey is a KMS key that the operator may not use.
	DeniedKey = "alias/denied"
)

const sessionKeyIDPrefix = "ASIA"

// Isolate keeps the SDK in this process, and in those that it starts, from the user's credentials, the metadata service and AWS.
var Isolate = sync.OnceFunc(func() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name) // The name is valid.
		}
	}
	// The client that exchanges a web identity token heeds only the variable for STS.
	const nowhere = "http://127.0.0.1:1"
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": nowhere, "AWS_ENDPOINT_URL_STS": nowhere,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		_ = os.Setenv(name, value) // The name is valid.
	}
})

// Server is the fake. It is an iaas.Cloud.
type Server struct {
	http *httptest.Server

	mu                    sync.Mutex
	closed                bool
	buildTime, actionTime time.Duration
	guests                iaas.Guests
	counts                map[iaas.Call]int
	serial                int
	faults
	account
	state
	// history has the states that a lagging read may show.
	history []snapshot
	// launches and volumeTokens have what each client token has made.
	launches     map[string]launch
	volumeTokens map[string]string
	groups       map[string]*placementGroup
	messages     []*queued
}

// Start listens on loopback, and calls Isolate.
func Start() (*Server, error) {
	Isolate()
	s := &Server{
		counts: map[iaas.Call]int{}, account: newAccount(), launches: map[string]launch{}, volumeTokens: map[string]string{}, groups: map[string]*placementGroup{},
		faults: faults{soldOut: map[[2]string]bool{}, rejections: map[string]reply{}},
	}
	s.http = httptest.NewServer(s)
	return s, nil
}

// URL is where all the services are.
func (s *Server) URL() string { return s.http.URL }

// Close implements iaas.Cloud.
func (s *Server) Close() {
	s.locked(func() { s.closed = true })
	s.http.Close()
}

// Provider implements iaas.Cloud. Its nodes join EKS.
func (s *Server) Provider() v1alpha1.Provider {
	return v1alpha1.Provider{AWS: &v1alpha1.AWS{
		Region: Region, Endpoint: v1alpha1.URL(s.URL()), CredentialsSecret: "aws", EKS: &v1alpha1.EKS{Cluster: Cluster}, InstanceProfile: Profile,
		VolumeTypes: []v1alpha1.EBSVolumeType{{Name: "ssd"}, {Name: "hdd", Type: "st1"}},
	}}
}

// SelfManagedProvider is for a group that has spec.bootstrap.
func (s *Server) SelfManagedProvider() v1alpha1.Provider {
	p := s.Provider()
	p.AWS.EKS, p.AWS.AMIs, p.AWS.SecurityGroups = nil, []v1alpha1.Selector{"role=node"}, []v1alpha1.Selector{"nodes"}
	return p
}

// Secrets implements iaas.Cloud.
func (*Server) Secrets() map[string]map[string][]byte {
	return map[string]map[string][]byte{"aws": {"AWS_ACCESS_KEY_ID": []byte(KeyID), "AWS_SECRET_ACCESS_KEY": []byte(SecretKey)}}
}

func (s *Server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// change is locked for what may change an instance or a volume.
func (s *Server) change(f func()) {
	s.locked(func() {
		if !s.closed {
			f()
			s.remember()
		}
	})
}

// after runs f as a change, once the caller has released the lock.
func (s *Server) after(d time.Duration, f func()) { time.AfterFunc(d, func() { s.change(f) }) }

func (s *Server) newID(kind string) string {
	s.serial++
	return fmt.Sprintf("%s-0%08x%08x", kind, time.Now().UnixNano()&0xffffffff, s.serial)
}

// request has the parameters of a call in any of AWS's protocols.
type request struct {
	url.Values
	// action is as IAM names it.
	action, keyID string
}

func parse(r *http.Request) request {
	body, _ := io.ReadAll(r.Body) // A short body is refused for what it lacks.
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	parts := append(strings.Split(scope, "/"), "", "", "", "")
	req, service := request{Values: url.Values{}, keyID: parts[0]}, cmp.Or(parts[3], "sts")
	switch target := r.Header.Get("X-Amz-Target"); {
	case service == "eks":
		names := strings.SplitN(r.URL.Path+"/", "/", 5)
		req.Set("Name", names[2])
		if req.action = "eks:DescribeCluster"; len(names) == 5 {
			req.action = "eks:DescribeAccessEntry"
			req.Set("Principal", strings.TrimSuffix(names[4], "/"))
		}
	case target != "":
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(body, &fields)
		for name, value := range fields {
			req.Set(name, strings.Trim(string(value), `"`))
		}
		req.action = service + ":" + path.Ext(target)[1:]
	default:
		req.Values, _ = url.ParseQuery(string(body))
		req.action = service + ":" + req.Get("Action")
	}
	return req
}

// list returns the values of prefix.1, prefix.2 and so on.
func (r request) list(prefix string) (values []string) {
	for i := 1; r.Has(fmt.Sprint(prefix, ".", i)); i++ {
		values = append(values, r.Get(fmt.Sprint(prefix, ".", i)))
	}
	return values
}

// items is list for structures.
func (r request) items(prefix string) (items []request) {
	for i := 1; ; i++ {
		item := request{Values: url.Values{}}
		for name, values := range r.Values {
			if field, ok := strings.CutPrefix(name, fmt.Sprint(prefix, ".", i, ".")); ok {
				item.Values[field] = values
			}
		}
		if len(item.Values) == 0 {
			return items
		}
		items = append(items, item)
	}
}

// reply is an error if it has a code. Otherwise body is the inside of the XML reply, or all of the JSON one.
type reply struct {
	status     int
	code, body string
	// lost drops the connection instead. empty is a long poll that has found nothing.
	lost, empty bool
}

func refuse(code, format string, args ...any) reply {
	return reply{status: http.StatusBadRequest, code: code, body: fmt.Sprintf(format, args...)}
}

func (r reply) withStatus(status int) reply { r.status = status; return r }

func answer(format string, args ...any) reply {
	return reply{status: http.StatusOK, body: fmt.Sprintf(format, args...)}
}

var done = answer("<return>true</return>")

type handler func(*Server, request) reply

var handlers = map[string]handler{
	"ec2:RunInstances": (*Server).runInstances, "ec2:DescribeInstances": (*Server).describeInstances, "ec2:CreateTags": (*Server).createTags,
	"ec2:StartInstances": onInstance((*Server).start), "ec2:StopInstances": onInstance((*Server).stop), "ec2:RebootInstances": onInstance((*Server).reboot),
	"ec2:TerminateInstances": onInstance((*Server).terminate), "ec2:ModifyInstanceAttribute": onInstance((*Server).modifyInstance),
	"ec2:GetConsoleOutput": onInstance((*Server).console), "ec2:ModifyNetworkInterfaceAttribute": (*Server).modifyInterface,
	"ec2:DescribeNetworkInterfaces": (*Server).describeInterfaces, "ec2:DescribeInstanceAttribute": onInstance((*Server).describeProtection),

	"ec2:CreateVolume": (*Server).createVolume, "ec2:DescribeVolumes": (*Server).describeVolumes, "ec2:AttachVolume": onVolume((*Server).attachVolume),
	"ec2:DetachVolume": onVolume((*Server).detachVolume), "ec2:ModifyVolume": onVolume((*Server).modifyVolume), "ec2:DeleteVolume": onVolume((*Server).deleteVolume),

	"ec2:CreatePlacementGroup": (*Server).createGroup, "ec2:DescribePlacementGroups": (*Server).describeGroups, "ec2:DeletePlacementGroup": (*Server).deleteGroup,

	"ec2:DescribeSubnets": (*Server).describeSubnets, "ec2:DescribeSecurityGroups": (*Server).describeSecurityGroups, "ec2:DescribeImages": (*Server).describeImages,
	"ec2:DescribeInstanceTypes": (*Server).describeTypes, "ec2:DescribeInstanceTypeOfferings": (*Server).describeOfferings,
	"ec2:DescribeSpotPriceHistory": (*Server).describeSpotPrices, "pricing:GetProducts": (*Server).getProducts,

	"sts:GetCallerIdentity": (*Server).callerIdentity, "sts:AssumeRole": (*Server).assumeRole, "sts:AssumeRoleWithWebIdentity": (*Server).assumeRole,
	"iam:GetInstanceProfile": (*Server).instanceProfile, "eks:DescribeCluster": (*Server).describeCluster, "eks:DescribeAccessEntry": (*Server).describeAccessEntry,
	"ssm:GetParameter": (*Server).parameter, "sqs:GetQueueUrl": (*Server).queueURL, "sqs:ReceiveMessage": (*Server).receive, "sqs:DeleteMessage": (*Server).deleteMessage,
}

func (s *Server) handle(r request) reply {
	rejection, rejected := s.rejections[r.action]
	switch {
	case r.action != "sts:AssumeRoleWithWebIdentity" && (s.revoked || r.keyID != KeyID && !strings.HasPrefix(r.keyID, sessionKeyIDPrefix)):
		return refuse("AuthFailure", "AWS was not able to validate the provided access credentials").withStatus(http.StatusUnauthorized)
	case handlers[r.action] == nil:
		return refuse("InvalidAction", "The action %s is not valid for this web service.", r.action)
	case rejected:
		return rejection
	case !s.permits(r):
		return refuse("UnauthorizedOperation", "You are not authorized to perform: %s. Encoded authorization failure message: %s", r.action, strings.Repeat("Ab1_", 99)).withStatus(http.StatusForbidden)
	}
	return handlers[r.action](s, r)
}

// ServeHTTP lets a test put a gateway in front.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	req, out := parse(r), refuse("Unavailable", "The fake has been closed.").withStatus(http.StatusServiceUnavailable)
	lock := s.change
	if IsRead(req.action) {
		lock = s.locked
	}
	lock(func() { s.counts[iaas.Any]++; out = s.handle(req) })
	for waited := time.Now(); out.empty && r.Context().Err() == nil && time.Since(waited) < time.Second; {
		time.Sleep(20 * time.Millisecond)
		s.locked(func() { out = s.handle(req) })
	}
	if out.lost {
		panic(http.ErrAbortHandler)
	}
	if out.code != "" {
		w.Header().Set("X-Amzn-Errortype", out.code)
	}
	w.WriteHeader(out.status)
	_, _ = io.WriteString(w, encode(req.action, out)) // The caller may have gone.
}

// IsRead reports whether an action changes no instance and no volume.
func IsRead(action string) bool {
	return !strings.HasPrefix(action, "ec2:") || strings.HasPrefix(action, "ec2:Describe") || strings.HasPrefix(action, "ec2:Get")
}

// Action returns what a request asks for, as IAM names it. It reads the body.
func Action(r *http.Request) string { return parse(r).action }

// Error returns the body of an error in the protocol of an action.
func Error(action, code, message string) string {
	return encode(action, reply{code: code, body: message})
}

func encode(action string, r reply) string {
	service, name, _ := strings.Cut(action, ":")
	inXML := fmt.Sprintf("<Error><Code>%s</Code><Message>%s</Message></Error>", r.code, html.EscapeString(r.body))
	switch query := service == "sts" || service == "iam"; {
	case service == "ec2" && r.code != "":
		return "<Response><Errors>" + inXML + "</Errors></Response>"
	case service == "ec2":
		return fmt.Sprintf("<%sResponse>%s</%[1]sResponse>", name, r.body)
	case query && r.code != "":
		return "<ErrorResponse>" + inXML + "</ErrorResponse>"
	case query:
		return fmt.Sprintf("<%sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", name, r.body)
	case r.code != "":
		return fmt.Sprintf(`{"__type":%q,"message":%q}`, r.code, r.body)
	}
	return r.body
}
