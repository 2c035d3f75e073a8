package huawei

import (
	"cmp"
	"net/http"
	"time"

	"github.com/managednode/operator/test/sandbox/iaas"
)

const maxNodePage = 2000

type node struct {
	uid, name, phase string
	requested        nodeBody
	machine          iaas.Machine
	// job is the latest, be it the creation or the deletion.
	job        *job
	listedFrom time.Time
	running    bool
	// foreign marks a node that was not made through the API.
	foreign bool
}

func (s *Server) hasCluster(r request) bool { return !s.noSuch && r.PathValue("cluster") == ClusterID }

func (s *Server) inCluster(h handler) handler {
	return func(r request) Reply {
		if !s.hasCluster(r) {
			return s.notFound()
		}
		return h(r)
	}
}

func (s *Server) showCluster(request) Reply {
	c := clusterBody{Kind: "Cluster", Metadata: metadata{Name: "sandbox", UID: ClusterID}}
	c.Spec.HostNetwork.VPC, c.Spec.HostNetwork.Subnet = vpcID, SubnetID
	c.Spec.ContainerNetwork.Mode, c.Status.Phase = "vpc-router", "Available"
	c.Spec.Flavor = s.account.ClusterFlavor
	if s.turbo {
		c.Spec.ContainerNetwork.Mode = "eni"
	}
	return encode(http.StatusOK, c)
}

// render leaves out what CCE takes and never gives back.
func (s *Server) render(n *node) nodeBody {
	spec := n.requested.Spec
	body := nodeBody{
		Kind: "Node", APIVersion: "v3",
		Metadata: metadata{Name: n.name, UID: n.uid, Created: n.listedFrom.UTC().String()},
		Spec: nodeSpec{
			Flavor: spec.Flavor, Zone: spec.Zone, OS: spec.OS, Login: login{KeyPair: spec.Login.KeyPair}, Runtime: spec.Runtime,
			RootVolume: spec.RootVolume, DataVolumes: spec.DataVolumes,
			NICs: nics{Primary: nic{SubnetID: cmp.Or(spec.NICs.Primary.SubnetID, SubnetID)}},
		},
		Status: nodeStatus{Phase: n.phase, JobID: n.job.id},
	}
	if n.phase != "Build" && len(n.machine.NICs) > 0 {
		body.Status.ServerID, body.Status.PrivateIP = n.machine.ID, n.machine.NICs[0].Address.Addr().String()
	}
	if n.phase == "Error" && s.quirks.ShowsErrorAsDeleting {
		body.Status.Phase = "Deleting"
	}
	if s.quirks.KeepsLabels {
		body.Metadata.Labels = n.requested.Metadata.Labels
	}
	return body
}

func (s *Server) listNodes(r request) Reply {
	if !s.hasCluster(r) && !s.quirks.ListsUnknownClusters {
		return s.notFound()
	}
	var listed []nodeBody
	for _, n := range s.nodes {
		if s.hasCluster(r) && s.hidden == 0 && !time.Now().Before(n.listedFrom) {
			listed = append(listed, s.render(n))
		}
	}
	items, more, err := page(r, listed, func(n nodeBody) string { return n.Metadata.UID }, maxNodePage, s.pageSize)
	if err != nil {
		return s.badRequest("%v", err)
	}
	list := nodeList{Kind: "List", APIVersion: "v3", Items: items}
	list.PageInfo.Count = len(items)
	if more {
		list.PageInfo.NextMarker = items[len(items)-1].Metadata.UID
	}
	return encode(http.StatusOK, list)
}

func (s *Server) visible(r request) *node {
	for _, n := range s.nodes {
		if s.hidden == 0 && n.uid == r.PathValue("node") {
			return n
		}
	}
	return nil
}

func (s *Server) showNode(r request) Reply {
	n := s.visible(r)
	if n == nil {
		return s.notFound()
	}
	return encode(http.StatusOK, s.render(n))
}

func (s *Server) deleteNode(r request) Reply {
	n := s.visible(r)
	switch {
	case n == nil:
		return s.notFound()
	case n.phase == "Deleting" && s.quirks.RefusesRepeatedDelete,
		(n.phase == "Build" || n.phase == "Installing") && s.quirks.RefusesDeleteWhileInstalling:
		return s.refuse(http.StatusForbidden, "CCE.01403003", "A node in phase %s cannot be deleted", n.phase)
	case n.phase != "Deleting":
		s.destroy(n)
	}
	return encode(http.StatusOK, s.render(n))
}
