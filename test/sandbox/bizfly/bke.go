package bizfly

import (
	"net/http"
	"slices"
	"strings"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const (
	joinPath        = "/engine/cluster_join/" + ClusterID
	logPath         = "/engine/cluster_log/" + ClusterID
	bootstrapScript = "/opt/bizfly-kubernetes-engine/bootstrap.sh"
)

var workerVersions = []string{"v1.33.9", "v1.33.10", "v1.33.11.flatcar", "v1.33.2", KubernetesVersion, "v1.34.5"}

// WorkerImage returns the ID of BKE's image for a version. There are v1.33.2, .9, .10 and .11.flatcar, and v1.34.3 and .5.
func WorkerImage(version string) string { return "worker-" + strings.ReplaceAll(version, ".", "-") }

func isWorkerImage(id string) bool {
	return slices.ContainsFunc(workerVersions, func(v string) bool { return WorkerImage(v) == id })
}

// Left returns the names of the nodes that have left BKE.
func (s *Server) Left() (names []string) {
	s.locked(func() { names = slices.Clone(s.left) })
	return names
}

func listVersions(request) reply {
	type version struct {
		Version string `json:"kubernetes_version"`
		Image   string `json:"worker_image_id"`
	}
	var out []version
	for _, v := range workerVersions {
		out = append(out, version{v, WorkerImage(v)})
	}
	return ok(struct {
		Versions []version `json:"controller_versions"`
	}{out})
}

func (s *Server) leave(r request) reply {
	var in struct {
		Node string `json:"node_name"`
	}
	switch {
	case r.id != ClusterID:
		return notFound(r)
	case r.Header.Get("X-Cluster-Token") != ClusterToken:
		return refuse(http.StatusForbidden, "Sai token của cụm")
	case !r.decode(&in) || in.Node == "":
		return malformed()
	}
	s.left = append(s.left, in.Node)
	return ok(notice{"Node đã rời cụm"})
}

// join returns nil unless the image's script would run and find all that it needs.
func (vm *server) join() *iaas.Join {
	o := vm.spec
	lines := strings.Split(o.UserData, "\n")
	if !isWorkerImage(o.OS.ID) || !strings.HasPrefix(lines[0], "#!/") || !slices.Contains(lines, bootstrapScript) {
		return nil
	}
	for key, want := range map[string]string{
		"bizfly_cloud_service": "kubernetes_engine", "bke_cluster_id": ClusterID, "bke_cluster_token": ClusterToken,
		"bke_node_everywhere": "false", "bke_node_localdns": "false",
	} {
		if o.Metadata[key] != want {
			return nil
		}
	}
	nic := find(vm.ports, func(p *port) bool { return p.vpc.ID == o.Metadata["bke_node_network_id"] })
	if nic == nil || !strings.HasPrefix(o.Metadata["kubernetes_version"], "v1.") ||
		!strings.HasSuffix(o.Metadata["bke_join_endpoint"], joinPath) || !strings.HasSuffix(o.Metadata["bke_log_endpoint"], logPath) {
		return nil
	}
	return &iaas.Join{NodeName: o.Name, ProviderID: "bizflycloud://" + vm.id, NodeIP: nic.address, Script: o.UserData}
}
