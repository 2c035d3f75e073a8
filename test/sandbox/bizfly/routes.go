package bizfly

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"strings"
)

// Route is a method and a path below a service's URL.
type Route string

// The routes.
const (
	Login       Route = "POST /token"
	ListCatalog Route = "GET /auth/service"

	CreateServer Route = "POST /servers"
	ListServers  Route = "GET /servers"
	GetServer    Route = "GET /servers/{id}"
	DeleteServer Route = "DELETE /servers/{id}"
	ServerAction Route = "POST /servers/{id}/action"
	GetTask      Route = "GET /tasks/{id}"

	CreateVolume Route = "POST /volumes"
	ListVolumes  Route = "GET /volumes"
	GetVolume    Route = "GET /volumes/{id}"
	DeleteVolume Route = "DELETE /volumes/{id}"
	VolumeAction Route = "POST /volumes/{id}/action"

	ListVPCs   Route = "GET /vpc-networks"
	GetVPC     Route = "GET /vpc-networks/{id}"
	CreatePort Route = "POST /vpc-networks/{id}/network-interfaces"
	ListPorts  Route = "GET /network-interfaces"
	GetPort    Route = "GET /network-interfaces/{id}"
	DeletePort Route = "DELETE /network-interfaces/{id}"
	PortAction Route = "POST /network-interfaces/{id}/action"

	ListFlavors      Route = "GET /flavors"
	ListImages       Route = "GET /images"
	ListCustomImages Route = "GET /user/images"
	ListKeys         Route = "GET /keypairs"
	ListFirewalls    Route = "GET /firewalls"
	ListVolumeTypes  Route = "GET /volume-types"

	ListVersions Route = "GET /k8s_versions"
	LeaveCluster Route = "POST /engine/cluster_leave/{id}"
)

const (
	accountPath = "/api"
	serverPath  = "/iaas-cloud/api"
	enginePath  = "/kubernetes-engine/api"
)

type request struct {
	*http.Request
	// region is empty for the account's own routes.
	region, id string
	body       []byte
}

func (r request) decode(into any) bool { return json.Unmarshal(r.body, into) == nil }

// reply is an answer. A status from 400 up has a message in place of a body.
type reply struct {
	status  int
	body    any
	message string
	// dropped closes the connection instead.
	dropped bool
}

func ok(body any) reply       { return reply{status: http.StatusOK, body: body} }
func accepted(body any) reply { return reply{status: http.StatusAccepted, body: body} }

func refuse(status int, format string, args ...any) reply {
	return reply{status: status, message: fmt.Sprintf(format, args...)}
}

func notFound(r request) reply { return refuse(http.StatusNotFound, "Không tìm thấy %s", r.id) }
func malformed() reply         { return refuse(http.StatusBadRequest, "Dữ liệu không hợp lệ") }

type handler func(request) reply

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	add := func(base, region string, handlers map[Route]handler) {
		for route, handle := range handlers {
			method, path, _ := strings.Cut(string(route), " ")
			mux.Handle(method+" "+base+path, s.serve(route, region, handle))
		}
	}
	add(accountPath, "", map[Route]handler{Login: s.login, ListCatalog: s.catalog})
	for region := range zones {
		add("/"+region+serverPath, region, map[Route]handler{
			CreateServer: s.createServer, ListServers: s.listServers, GetServer: s.getServer,
			DeleteServer: s.deleteServer, ServerAction: s.serverAction, GetTask: s.getTask,
			CreateVolume: s.createVolume, ListVolumes: s.listVolumes, GetVolume: s.getVolume, DeleteVolume: s.deleteVolume, VolumeAction: s.volumeAction,
			ListVPCs: listVPCs, GetVPC: getVPC, CreatePort: s.createPort,
			ListPorts: s.listPorts, GetPort: s.getPort, DeletePort: s.deletePort, PortAction: s.portAction,
			ListFlavors: s.listFlavors, ListImages: listImages, ListCustomImages: listCustomImages,
			ListKeys: listKeys, ListFirewalls: listFirewalls, ListVolumeTypes: s.listVolumeTypes,
		})
	}
	add("/"+hanoi+enginePath, hanoi, map[Route]handler{ListVersions: listVersions, LeaveCluster: s.leave})
	return mux
}

func (s *Server) serve(route Route, region string, handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, raw *http.Request) {
		body, err := io.ReadAll(raw.Body)
		if err != nil {
			return
		}
		var intercept http.HandlerFunc
		s.locked(func() { s.calls[route]++; intercept = s.faults.intercepts[route] })
		if intercept != nil {
			intercept(w, raw)
			return
		}
		r := request{Request: raw, region: region, id: raw.PathValue("id"), body: body}
		var answer reply
		var payload []byte
		s.locked(func() {
			answer = s.answer(route, r, handle)
			payload = s.encode(w.Header(), r, answer)
		})
		if answer.dropped {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(answer.status)
		_, _ = w.Write(payload)
	}
}

func (s *Server) answer(route Route, r request, handle handler) reply {
	if r.region != "" {
		if refusal, refused := s.authorize(r); refused {
			return refusal
		}
	}
	if len(r.body) > 0 && !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return refuse(http.StatusUnsupportedMediaType, "Chỉ nhận JSON")
	}
	if status := s.faults.statuses[route]; status != 0 {
		return refuse(status, "Yêu cầu bị từ chối")
	}
	return handle(r)
}

func (s *Server) encode(header http.Header, r request, answer reply) []byte {
	header.Set("Content-Type", "application/json")
	body, message := answer.body, answer.message
	if message != "" && s.quirks.EchoesRequests {
		message += ": " + cmp.Or(string(r.body), r.Header.Get("X-Auth-Token"))
	}
	switch {
	case message == "":
	case s.quirks.Errors == MessageObject:
		body = notice{message}
	case s.quirks.Errors == BareString:
		body = message
	case s.quirks.Errors == HTML:
		header.Set("Content-Type", "text/html")
		return []byte("<html>\n<body><h1>" + html.EscapeString(message) + "</h1></body>\n</html>")
	}
	if body == nil {
		return nil
	}
	payload, err := json.Marshal(body)
	if err != nil {
		panic(err)
	}
	return payload
}

type notice struct {
	Message string `json:"message"`
}
