package bizfly

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/nova"
)

const (
	// engineURL is the only address that Bizfly publishes for a join. It has no TLS, so it is suggested and never a default.
	engineURL       = "http://engine.api.k8saas.bizflycloud.vn/engine"
	bootstrapScript = "/opt/bizfly-kubernetes-engine/bootstrap.sh"
	leaveAttempts   = 3
)

// checkEndpoints is not part of Check, because only a new server needs them, and a group that is not ready stops all updates.
func (c *cloud) checkEndpoints() error {
	missing := func(field, path string) error {
		return invalid(v1alpha1.ReasonInvalidSpec, "bke."+field,
			"a new server needs this URL. Set an https URL from Bizfly, or %s/%s/%s if it may send the cluster's token unencrypted", engineURL, path, c.spec.BKE.ClusterID)
	}
	switch {
	case c.spec.BKE.JoinEndpoint == "":
		return missing("joinEndpoint", "cluster_join")
	case c.spec.BKE.LogEndpoint == "":
		return missing("logEndpoint", "cluster_log")
	}
	return nil
}

// joinMetadata is the input of the script in BKE's image.
func (c *cloud) joinMetadata(version string, links []link) map[string]string {
	bke := c.spec.BKE
	primary := max(slices.IndexFunc(links, func(l link) bool { return l.Primary }), 0)
	return map[string]string{
		"bizfly_cloud_service": engineService,
		"kubernetes_version":   "v" + strings.TrimPrefix(version, "v"),
		"bke_cluster_id":       string(bke.ClusterID),
		"bke_cluster_token":    c.clusterToken,
		"bke_join_endpoint":    string(bke.JoinEndpoint),
		"bke_log_endpoint":     string(bke.LogEndpoint),
		"bke_node_network_id":  links[primary].vpc.ID,
		"bke_node_everywhere":  "false",
		"bke_node_localdns":    "false",
	}
}

// joinScript runs ours first, since the join may need its routes, and joins only if that succeeds.
func joinScript(ours string) []byte {
	script := []byte("#!/bin/bash\nset -e\n")
	if ours != "" {
		// No text contains its own digest, so none can end the here-document.
		end := fmt.Sprintf("END_%.8x", sha256.Sum256([]byte(ours)))
		script = fmt.Appendf(script, "script=$(mktemp)\ncat >\"$script\" <<'%s'\n%s\n%s\nsh \"$script\"\nrm \"$script\"\n", end, strings.TrimSuffix(ours, "\n"), end)
	}
	return append(script, bootstrapScript+"\n"...)
}

// leave is how far BKE has been told that a server is gone. The cloud cannot be asked, so after a restart it is told again.
type leave struct {
	server   string
	failures int
	done     bool
	// nameInUse is true if BKE was not told, because its record may be another server's.
	nameInUse bool
}

func (c *cloud) leaveOf(owner providers.Owner, state providerState) leave {
	if l := c.work.Get(owner).leave; l.server == state.Server {
		return l
	}
	return leave{server: state.Server}
}

// nameInUse reports whether another server of the cluster has the node's name, which is all that BKE knows a node by.
func (c *cloud) nameInUse(ctx context.Context, state providerState) (bool, error) {
	bodies, err := readList[json.RawMessage](ctx, c.session, "list the servers named "+state.Name, "servers?name="+url.QueryEscape(state.Name))
	return slices.ContainsFunc(bodies, func(body json.RawMessage) bool {
		var other struct {
			ID       string `json:"id"`
			Name     string `json:"name"`
			Status   string `json:"status"`
			Metadata struct {
				Cluster v1alpha1.CloudID `json:"bke_cluster_id"`
			} `json:"metadata"`
		}
		_ = json.Unmarshal(body, &other) // A field of another type is skipped, and matches nothing.
		return other.ID != state.Server && other.Status != nova.Deleted && strings.EqualFold(other.Name, state.Name) && other.Metadata.Cluster == c.spec.BKE.ClusterID
	}), err
}

// leaveCluster gives up after a few attempts: a stale entry in BKE costs less than a deletion that never ends.
func (c *cloud) leaveCluster(ctx context.Context, owner providers.Owner, state providerState) (err error) {
	l := c.leaveOf(owner, state)
	if l.nameInUse, err = c.nameInUse(ctx, state); providers.KindOf(err) == providers.Queued {
		return err
	}
	if err == nil && !l.nameInUse {
		err = c.remove(ctx, call{
			what: fmt.Sprintf("tell BKE that node %s has left", state.Name), service: engineService,
			method: http.MethodPost, path: "engine/cluster_leave/" + url.PathEscape(string(c.spec.BKE.ClusterID)),
			header: map[string]string{"X-Cluster-Token": c.clusterToken}, secrets: []string{c.clusterToken},
			body: map[string]string{"node_name": state.Name},
		})
	}
	if err != nil {
		l.failures++
	} else {
		l.done = true
	}
	if l.failures >= leaveAttempts {
		l.done = true
		logr.FromContextOrDiscard(ctx).Error(err, "Giving up; remove the node in BKE's dashboard if it is still shown", "node", state.Name)
	}
	c.work.Update(owner, func(work *work) { work.leave = l })
	switch {
	case l.done:
		return nil
	case providers.KindOf(err) == providers.Throttled:
		return err
	}
	// Any error counts as transient, because the deletion continues without a person.
	return message.Reclassify(err, providers.Unavailable, "", fmt.Sprintf("the deletion continues after %d attempts", leaveAttempts))
}
