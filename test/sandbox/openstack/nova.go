package openstack

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	active, shutoff, failed = "ACTIVE", "SHUTOFF", "ERROR"
	softDeleted             = "SOFT_DELETED"
	hostsPerZone            = 2
)

type server struct {
	object
	status, task, zone, host, fault, group string
	flavor                                 flavor
	fromVolume, launched, running          bool
	created, updated                       time.Time
	metadata                               map[string]string
	userData                               []byte
	console                                string
}

type serverGroup struct {
	object
	Policy  string   `json:"policy"`
	Members []string `json:"members"`
}

// serverView is a server as microversion 2.67 shows it.
type serverView struct {
	object
	Status     string    `json:"status"`
	Project    string    `json:"tenant_id"`
	Host       string    `json:"hostId"`
	Task       string    `json:"OS-EXT-STS:task_state,omitempty"`
	Power      int       `json:"OS-EXT-STS:power_state"`
	Zone       string    `json:"OS-EXT-AZ:availability_zone"`
	LaunchedAt string    `json:"OS-SRV-USG:launched_at,omitempty"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
	Flavor     struct {
		Name  string `json:"original_name"`
		VCPUs int32  `json:"vcpus"`
		RAM   int32  `json:"ram"`
		Disk  int32  `json:"disk"`
	} `json:"flavor"`
	Image     json.RawMessage                `json:"image"`
	Fault     map[string]string              `json:"fault"`
	Metadata  map[string]string              `json:"metadata"`
	Addresses map[string][]map[string]string `json:"addresses"`
	Volumes   []attachedVolume               `json:"os-extended-volumes:volumes_attached"`
}

type attachedVolume struct {
	ID         string `json:"id"`
	WithServer bool   `json:"delete_on_termination"`
}

func (s *Server) portsOf(srv *server) []*port {
	return where(s.ports, func(p *port) bool { return p.Server == srv.ID })
}

func (s *Server) volumesOf(srv *server) []*volume {
	return where(s.volumes, func(v *volume) bool { return v.server() == srv.ID })
}

func (s *Server) view(srv *server) serverView {
	v := serverView{
		object: srv.object, Status: srv.status, Project: Project, Host: srv.host, Task: srv.task, Power: map[bool]int{true: 1, false: 4}[srv.running], Zone: srv.zone,
		LaunchedAt: map[bool]string{true: "2026-01-01T00:00:00.000000"}[srv.launched], Created: srv.created, Updated: srv.updated,
		Image: []byte(map[bool]string{true: `""`, false: `{"id":"image"}`}[srv.fromVolume]), Fault: map[string]string{"message": srv.fault},
		Metadata: srv.metadata, Addresses: map[string][]map[string]string{},
	}
	v.Flavor.Name, v.Flavor.VCPUs, v.Flavor.RAM, v.Flavor.Disk = srv.flavor.Name, srv.flavor.VCPUs, srv.flavor.RAM, srv.flavor.Disk
	for _, p := range s.portsOf(srv) {
		for _, ip := range p.FixedIPs {
			v.Addresses[p.Network] = append(v.Addresses[p.Network], map[string]string{"addr": ip.Address.String()})
		}
	}
	for _, attached := range s.volumesOf(srv) {
		v.Volumes = append(v.Volumes, attachedVolume{attached.ID, attached.withServer})
	}
	return v
}

func (s *Server) novaRoutes() map[string]handler {
	on := func(h func(request, *server) reply) handler {
		return func(r request) reply {
			if srv := byID(s.servers, r.PathValue("id")); srv != nil && s.hidden == 0 {
				return h(r, srv)
			}
			return notFound(r)
		}
	}
	return map[string]handler{
		"POST /compute/v2.1/servers":             s.createServer,
		"GET /compute/v2.1/servers/detail":       s.listServers,
		"GET /compute/v2.1/servers/{id}":         on(func(_ request, srv *server) reply { return wrap(http.StatusOK, "server", s.view(srv)) }),
		"DELETE /compute/v2.1/servers/{id}":      on(s.deleteServer),
		"POST /compute/v2.1/servers/{id}/action": on(s.act),
		"POST /compute/v2.1/servers/{id}/metadata": on(func(r request, srv *server) reply {
			maps.Copy(srv.metadata, unwrap[map[string]string](r, "metadata"))
			return wrap(http.StatusOK, "metadata", srv.metadata)
		}),
		"POST /compute/v2.1/servers/{id}/os-volume_attachments":            on(s.attach),
		"DELETE /compute/v2.1/servers/{id}/os-volume_attachments/{volume}": on(s.detach),
		"GET /compute/v2.1/os-server-groups":                               func(r request) reply { return page(s, r, "server_groups", s.groups) },
		"POST /compute/v2.1/os-server-groups": func(r request) reply {
			g := unwrap[serverGroup](r, "server_group")
			g.ID, s.groups = uuid.NewString(), append(s.groups, &g)
			return wrap(http.StatusOK, "server_group", g)
		},
		"DELETE /compute/v2.1/os-server-groups/{id}": func(r request) reply {
			s.groups = without(s.groups, r.PathValue("id"))
			return noContent
		},
	}
}

func (s *Server) listServers(r request) reply {
	s.counts[iaas.List]++
	var views []serverView
	for _, srv := range where(s.servers, func(srv *server) bool { return srv.status != softDeleted && s.hidden == 0 }) {
		if views = append(views, s.view(srv)); srv.host == "" {
			views[len(views)-1].Fault = nil
		}
	}
	return page(s, r, "servers", views)
}

type serverRequest struct {
	Name, FlavorRef, ImageRef string
	Zone                      string `json:"availability_zone"`
	UserData                  []byte `json:"user_data"`
	Metadata                  map[string]string
	Networks                  []struct{ Port string }
	Root                      []struct {
		UUID       string
		Size       int32  `json:"volume_size"`
		Type       string `json:"volume_type"`
		WithServer bool   `json:"delete_on_termination"`
	} `json:"block_device_mapping_v2"`
}

func (s *Server) createServer(r request) reply {
	s.counts[iaas.Create]++
	req, hints := unwrap[serverRequest](r, "server"), unwrap[struct{ Group string }](r, "os:scheduler_hints")
	srv := &server{
		object: object{uuid.NewString(), req.Name}, status: "BUILD", task: "spawning", zone: req.Zone, flavor: byID(flavors, req.FlavorRef), group: hints.Group,
		fromVolume: len(req.Root) > 0, created: s.now(), updated: s.now(), metadata: req.Metadata, userData: req.UserData,
	}
	if srv.fromVolume {
		req.ImageRef = req.Root[0].UUID
	}
	unusable := func(n struct{ Port string }) bool { p := byID(s.ports, n.Port); return p == nil || p.Server != "" }
	switch {
	case s.refusal == iaas.Throttle:
		return refuse(http.StatusTooManyRequests, "Too many requests.")
	case s.refusal != iaas.None:
		return refuse(http.StatusForbidden, "Quota exceeded for cores: Requested %d, but already used 20 of 20 cores", srv.flavor.VCPUs)
	case r.Header.Get("OpenStack-API-Version") != "compute 2.67", srv.flavor.ID == "", byID(images, req.ImageRef).ID == "", !slices.Contains(zones, req.Zone),
		len(req.Networks) == 0, slices.ContainsFunc(req.Networks, unusable), srv.group != "" && byID(s.groups, srv.group) == nil, !srv.fromVolume && srv.flavor.Disk == 0:
		return refuse(http.StatusBadRequest, "Invalid input for field/attribute server. Value: %s", r.body)
	}
	s.servers = append(s.servers, srv)
	if srv.host = s.schedule(srv); srv.host != "" {
		for _, n := range req.Networks {
			byID(s.ports, n.Port).Server = srv.ID
		}
		for _, root := range req.Root {
			v := &volume{object: object{ID: uuid.NewString()}, Size: root.Size, Type: root.Type, Zone: "nova", withServer: root.WithServer}
			v.attach(srv.ID, "/dev/vda")
			s.volumes = append(s.volumes, v)
		}
	}
	s.build(srv)
	answer := wrap(http.StatusAccepted, "server", object{ID: srv.ID})
	answer.lost, s.loseReply = s.loseReply, false
	return answer
}

// schedule returns a host, or "" if there is none.
func (s *Server) schedule(srv *server) string {
	g := byID(s.groups, srv.group)
	if g != nil {
		g.Members = append(g.Members, srv.ID)
	}
	for i := range hostsPerZone {
		host := fmt.Sprint(srv.zone, "-host", i)
		shared := g != nil && slices.ContainsFunc(s.servers, func(other *server) bool { return other.group == g.ID && other.host == host })
		if !s.soldOut[[2]string{srv.flavor.Name, srv.zone}] && (!shared || g.Policy != "anti-affinity" && i == hostsPerZone-1) {
			return host
		}
	}
	return ""
}

func (s *Server) build(srv *server) {
	var failure []iaas.Failure
	if len(s.failures) > 0 {
		failure, s.failures = s.failures[:1], s.failures[1:]
	}
	s.after(s.buildTime, func() {
		switch {
		case srv.task != "spawning":
		case srv.host == "":
			srv.status, srv.task, srv.fault = failed, "", "No valid host was found. "
		case failure == nil:
			srv.status, srv.task, srv.launched = active, "", true
			s.setRunning(srv, true)
		case failure[0] == iaas.Vanishes:
			s.destroy(srv)
		default:
			srv.status, srv.task, srv.fault = failed, "", "Build of instance "+srv.ID+" aborted: Failed to allocate the network(s), not rescheduling."
		}
	})
}
