package etcd

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/internal/lifecycle/quorum"
	"github.com/managednode/operator/internal/problem"
)

const (
	// URLsAnnotation is where kubeadm publishes a member's client URLs, on its pod.
	URLsAnnotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls"
	callTimeout    = 3 * time.Second
)

// +kubebuilder:rbac:groups="",namespace=kube-system,resources=configmaps,resourceNames=kubeadm-config,verbs=get

// Stacked is the etcd that kubeadm runs in static pods.
type Stacked struct {
	// Reader must be uncached.
	Reader client.Reader
	TLS    *tls.Config
}

// call goes to exactly one member, and fails at once if that is down. etcd's own client would retry elsewhere.
func (s Stacked) call(ctx context.Context, endpoint string, f func(context.Context, *grpc.ClientConn) error) error {
	conn, err := grpc.NewClient("passthrough:///"+strings.TrimPrefix(endpoint, "https://"), grpc.WithTransportCredentials(credentials.NewTLS(s.TLS)), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return f(ctx, conn)
}

// endpointStatus is one endpoint's reply.
type endpointStatus struct {
	endpoint string
	status   *pb.StatusResponse
	members  []*pb.Member
	err      error
}

func (s Stacked) query(ctx context.Context, endpoints []string) []endpointStatus {
	statuses := make([]endpointStatus, len(endpoints))
	var wg sync.WaitGroup
	for i, endpoint := range endpoints {
		wg.Go(func() {
			v := &statuses[i]
			v.endpoint, v.err = endpoint, s.call(ctx, endpoint, func(ctx context.Context, conn *grpc.ClientConn) (err error) {
				if v.status, err = pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{}); err != nil || v.status.IsLearner {
					return err
				}
				list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{})
				v.members = list.GetMembers()
				return err
			})
		})
	}
	wg.Wait()
	return statuses
}

func (s Stacked) endpoints(ctx context.Context) (endpoints []string, err error) {
	var pods corev1.PodList
	if err := s.Reader.List(ctx, &pods, client.InNamespace(metav1.NamespaceSystem), client.MatchingLabels{"component": "etcd", "tier": "control-plane"}); err != nil {
		return nil, fmt.Errorf("listing etcd's pods: %w", err)
	}
	for _, pod := range pods.Items {
		if first, _, _ := strings.Cut(pod.Annotations[URLsAnnotation], ","); first != "" {
			endpoints = append(endpoints, first)
		}
	}
	if len(endpoints) == 0 {
		return nil, problem.Stalledf(v1alpha1.ReasonEtcdUnhealthy, "etcd cannot be found. Check that its pods in kube-system have the labels component=etcd, tier=control-plane and the annotation %s", URLsAnnotation)
	}
	return endpoints, nil
}

// Members implements Cluster. Only the leader's list counts, as a member that is cut off has an old one.
func (s Stacked) Members(ctx context.Context) (quorum.Members, error) {
	endpoints, err := s.endpoints(ctx)
	if err != nil {
		return nil, err
	}
	statuses := s.query(ctx, endpoints)
	var discovered []string
	for _, v := range statuses {
		for _, m := range v.members {
			if len(m.ClientURLs) > 0 && !slices.Contains(endpoints, m.ClientURLs[0]) {
				endpoints, discovered = append(endpoints, m.ClientURLs[0]), append(discovered, m.ClientURLs[0])
			}
		}
	}
	statuses = append(statuses, s.query(ctx, discovered)...)

	var leader endpointStatus
	why := "it has no leader"
	for _, v := range statuses {
		if v.err != nil {
			why = fmt.Sprintf("%s returned %v", v.endpoint, v.err)
		} else if isLeader := v.status.Leader == v.status.Header.MemberId; isLeader && v.status.RaftTerm >= leader.status.GetRaftTerm() {
			leader = v
		}
	}
	if leader.status == nil {
		return nil, problem.Transientf(v1alpha1.ReasonEtcdUnhealthy, "etcd's leader cannot be reached: %s. Check its quorum, and that the operator can reach its client port", why)
	}
	var all quorum.Members
	for _, m := range leader.members {
		all = append(all, member(m, leader.status.Leader, statuses))
	}
	return all, nil
}

func member(m *pb.Member, leader uint64, statuses []endpointStatus) quorum.Member {
	out := quorum.Member{ID: m.ID, Name: m.Name, Learner: m.IsLearner, Leader: m.ID == leader}
	for _, peer := range m.PeerURLs {
		if u, err := url.Parse(peer); err == nil {
			out.Peers = append(out.Peers, u.Hostname())
		}
	}
	for _, v := range statuses {
		if v.err == nil && v.status.Header.MemberId == m.ID {
			out.Endpoint, out.Healthy = v.endpoint, v.status.Leader == leader && len(v.status.Errors) == 0
		}
	}
	return out
}

// Remove implements Cluster. It moves the leadership away first, and removes m through another member.
func (s Stacked) Remove(ctx context.Context, m quorum.Member, all quorum.Members) (err error) {
	i := slices.IndexFunc(all, func(other quorum.Member) bool { return other.ID != m.ID && other.Healthy && !other.Learner })
	switch {
	case i < 0:
		return problem.Transientf(v1alpha1.ReasonEtcdUnhealthy, "etcd has no healthy voter through which to remove member %s", m)
	case m.Leader:
		err = s.call(ctx, m.Endpoint, func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := pb.NewMaintenanceClient(conn).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: all[i].ID})
			return err
		})
	default:
		err = s.call(ctx, all[i].Endpoint, func(ctx context.Context, conn *grpc.ClientConn) error {
			_, err := pb.NewClusterClient(conn).MemberRemove(ctx, &pb.MemberRemoveRequest{ID: m.ID})
			return err
		})
	}
	if err != nil {
		return problem.Transientf(v1alpha1.ReasonEtcdUnhealthy, "etcd cannot remove member %s yet: %v", m, err)
	}
	return nil
}
