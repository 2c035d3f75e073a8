package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/apimachinery/pkg/util/wait"
)

// process is a real etcd. Its peer URL names a socket after its machine's address, and its client URL is on loopback.
type process struct {
	name, peer, endpoint string
	id                   uint64
	// halted says that its machine is off.
	halted bool
	// stop ends the present run, and waits for that.
	stop func()
}

func newProcess(name, address string) (*process, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	return &process{name: name, peer: "unix://" + net.JoinHostPort(address, "2380"), endpoint: l.Addr().String(), stop: func() {}}, l.Close()
}

// run starts m. peers are name=URL of every member.
func (p *Plane) run(m *process, state string, peers []string) error {
	ctx, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), "etcd"),
		"--name", m.name, "--data-dir", strings.ReplaceAll(m.endpoint, ":", "-"), "--initial-cluster-state", state, "--initial-cluster", strings.Join(peers, ","),
		"--listen-peer-urls", m.peer, "--initial-advertise-peer-urls", m.peer,
		"--listen-client-urls", "https://"+m.endpoint, "--advertise-client-urls", "https://"+m.endpoint,
		"--client-cert-auth", "--trusted-ca-file", "ca.crt", "--cert-file", "server.crt", "--key-file", "server.key")
	cmd.Dir = p.dir
	if err := cmd.Start(); err != nil {
		kill()
		return err
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is killed, or ends once it has been removed.
		close(ended)
	}()
	p.locked(func() {
		m.stop, m.halted = func() { kill(); <-ended }, false
		p.processes[m.name] = m
	})
	return nil
}

func (p *Plane) call(ctx context.Context, endpoint string, f func(context.Context, *grpc.ClientConn) error) error {
	conn, err := grpc.NewClient("passthrough:///"+endpoint, grpc.WithTransportCredentials(credentials.NewTLS(p.tls)), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return f(ctx, conn)
}

// atLeader repeats f on the leader until it succeeds. etcd refuses changes for five seconds after the last.
func (p *Plane) atLeader(ctx context.Context, f func(context.Context, *grpc.ClientConn) error) error {
	last := errors.New("etcd has no leader")
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (done bool, _ error) {
		for _, m := range p.all() {
			_ = p.call(ctx, m.endpoint, func(ctx context.Context, conn *grpc.ClientConn) error {
				status, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
				if err == nil && !done && status.Leader == status.Header.MemberId {
					last = f(ctx, conn)
					done = last == nil
				}
				return err
			})
		}
		return done, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// Member is a member as etcd's leader lists it.
type Member struct {
	Name, Peer      string
	Learner, Leader bool
	id              uint64
}

// Members asks etcd for its members.
func (p *Plane) Members(ctx context.Context) (members []Member, err error) {
	err = p.atLeader(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		list, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{})
		for _, m := range list.GetMembers() {
			members = append(members, Member{m.Name, m.PeerURLs[0], m.IsLearner, m.ID == list.Header.MemberId, m.ID})
		}
		return err
	})
	return members, err
}

func (p *Plane) withMember(ctx context.Context, name string, f func(context.Context, *grpc.ClientConn, uint64) error) error {
	members, err := p.Members(ctx)
	i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name })
	if i < 0 {
		return errors.Join(err, fmt.Errorf("etcd has no member %s", name))
	}
	return p.atLeader(ctx, func(ctx context.Context, conn *grpc.ClientConn) error { return f(ctx, conn, members[i].id) })
}

// Lead makes a member the leader.
func (p *Plane) Lead(ctx context.Context, name string) error {
	return p.withMember(ctx, name, func(ctx context.Context, conn *grpc.ClientConn, id uint64) error {
		_, err := pb.NewMaintenanceClient(conn).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: id})
		return err
	})
}

// Remove removes a member, as an administrator would.
func (p *Plane) Remove(ctx context.Context, name string) error {
	return p.withMember(ctx, name, func(ctx context.Context, conn *grpc.ClientConn, id uint64) error {
		_, err := pb.NewClusterClient(conn).MemberRemove(ctx, &pb.MemberRemoveRequest{ID: id})
		return err
	})
}

// Write makes a write, which needs a quorum.
func (p *Plane) Write(ctx context.Context) error {
	return p.atLeader(ctx, func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewKVClient(conn).Put(ctx, &pb.PutRequest{Key: []byte("probe")})
		return err
	})
}

// Crash kills a member's process, and returns how to start it again.
func (p *Plane) Crash(name string) (restart func() error) {
	var (
		m    *process
		stop func()
	)
	p.locked(func() { m = p.processes[name]; stop = m.stop })
	stop()
	return func() error { return p.run(m, "existing", []string{m.name + "=" + m.peer}) }
}
