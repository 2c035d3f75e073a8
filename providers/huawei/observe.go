package huawei

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/poll"
)

// Observe implements providers.Cloud.
func (c *cloud) Observe(ctx context.Context, owner providers.Owner, recorded *providers.CreateRecord) (providers.Observation, error) {
	nodes, stale, err := c.poller.Get(ctx, owner)
	if err == nil {
		err = c.findProject(ctx) // It is part of the scope.
	}
	if err != nil {
		return providers.Observation{}, err
	}
	seen := providers.Observation{Scope: c.scope(), Busy: stale}
	record := value(recorded)
	pending := recorded != nil && !record.Provisioned && !slices.ContainsFunc(nodes, func(n node) bool { return n.tag.matches(record.InstanceUID) })

	// The list may lag, so what was recorded is looked up before it is called absent.
	var unlisted *node
	switch {
	case stale:
	case pending && record.Handle != "":
		unlisted, err = c.followCreate(ctx, owner, record, &seen)
	case len(nodes) == 0 && record.ProviderState != "":
		unlisted, err = c.readRecorded(ctx, owner, record, record.ProviderState)
	}
	if err != nil {
		return providers.Observation{}, err
	}
	if unlisted != nil {
		nodes = append(slices.Clone(nodes), *unlisted)
	}

	for _, n := range nodes {
		_, deleteRequested := c.deletions.Get(n.uid)
		building := n.building(record)
		if seen.Busy = seen.Busy || deleteRequested || building; !building {
			seen.Machines = append(seen.Machines, c.machine(ctx, owner, record, n, deleteRequested))
		}
	}
	if len(seen.Machines) == 0 {
		seen.PromisedID, _, _ = strings.Cut(record.Handle, "/")
	}
	c.poller.Follow(owner, seen.Busy || pending && seen.Failure == nil && record.Age < appearsWithin)
	return seen, nil
}

// building is false once CCE has taken too long. A node that has joined before is being reinstalled, at any age.
func (n node) building(record providers.CreateRecord) bool {
	return n.phase.building() && (!record.Joining || record.Age < poll.StalledAfter)
}

// followCreate finds out what has become of an accepted create call whose node is not listed. It records
// that in seen, and returns the node if the list has taken too long to show it.
func (c *cloud) followCreate(ctx context.Context, owner providers.Owner, record providers.CreateRecord, seen *providers.Observation) (*node, error) {
	uid, jobID, _ := strings.Cut(record.Handle, "/")
	// The job comes first: once it has ended, a node that is not there will not come.
	j, jobErr := c.job(ctx, owner, jobID)
	n, err := c.readRecorded(ctx, owner, record, uid)
	young := record.Age < appearsWithin
	switch {
	case err != nil:
		return nil, err
	case n != nil && !young:
		return n, nil
	case n != nil:
		seen.Busy = true
	case jobErr != nil:
		return nil, jobErr
	case j.failed():
		seen.Failure = j.explain("CCE failed to build the node, and deleted it")
	default:
		seen.Busy = j.running() && record.Age < poll.StalledAfter || young
	}
	return nil, nil
}

// readRecorded reads a node that was recorded as owner's. One that has lost its ownership tag must not be changed, but is not gone.
func (c *cloud) readRecorded(ctx context.Context, owner providers.Owner, record providers.CreateRecord, uid string) (*node, error) {
	if uid == "" {
		return nil, nil
	}
	n, err := c.showNode(ctx, uid)
	if n == nil || n.tag.key == keyOf(owner) {
		return n, err
	}
	return nil, providers.Invalidf(v1alpha1.ReasonMachineInaccessible,
		"the CCE node %s was renamed to %q, which removed its ownership tag; rename it to %s, or delete it in the CCE console",
		uid, n.name, newTag(owner, cmp.Or(record.InstanceUID, uid)))
}

func (c *cloud) machine(ctx context.Context, owner providers.Owner, record providers.CreateRecord, n node, deleteRequested bool) *providers.Machine {
	m := &providers.Machine{
		Owner: owner, InstanceUID: n.tag.instanceUID, ProviderID: n.uid, SystemUUID: n.serverID,
		Power: providers.Running, Size: c.catalog.size(ctx, n.flavor), Flavor: n.flavor, Zone: n.zone,
		Location: fmt.Sprintf("%s/%s/%s", c.region, c.cluster, n.name), ProviderState: n.uid, Addresses: slices.Clone(n.addresses),
	}
	m.Size.DiskSizeInMb, m.Disks = n.rootGiB*1024, n.disks()
	if n.tag.matches(record.InstanceUID) {
		m.InstanceUID = record.InstanceUID
	}
	// Any other phase, known or not, leaves it to the Node to say whether the machine is healthy.
	if n.phase == deleting && deleteRequested {
		// Not Stopped: the guest may run until the node is gone.
		m.Power, m.Fault = providers.Broken, providers.Errorf(providers.Failed, "CCE is deleting the node")
	} else if n.phase == deleting || n.phase.failed() || n.phase.building() {
		what := "the CCE node is in phase " + string(n.phase)
		if n.phase == deleting {
			what = "CCE shows the node as Deleting, so it has failed or is being removed"
		}
		j, _ := c.job(ctx, owner, n.job) // A broken node must stay deletable, also if its job cannot be read.
		m.Power, m.Fault = providers.Broken, j.explain(what)
	}
	return m
}

// job is CCE's work on a node. It is all that remains of a node that CCE has reclaimed.
type job struct {
	id string
	// phase is empty for a job that CCE does not know, or has forgotten.
	phase  string
	reason string
}

func (j job) failed() bool  { return j.phase == "Failed" }
func (j job) running() bool { return j.phase != "" && j.phase != "Success" && !j.failed() }

func (c *client) showJob(ctx context.Context, id string) (job, error) {
	if id == "" {
		return job{}, nil
	}
	reply, err := callCCE(ctx, c, (*cce.CceClient).ShowJob, &model.ShowJobRequest{JobId: id})
	if hasStatus(err, http.StatusNotFound) {
		return job{id: id}, nil
	}
	if err == nil && value(value(reply.Status).Phase) == "" {
		err = errEmptyReply
	}
	if err != nil {
		return job{}, classify("read the CCE job "+id, err)
	}
	return job{id: id, phase: *reply.Status.Phase, reason: innermostReason(model.Job{Spec: reply.Spec, Status: reply.Status})}, nil
}

// innermostReason prefers a failed step's reason to that of the job which it failed.
func innermostReason(j model.Job) string {
	status := value(j.Status)
	if value(status.Phase) != "Failed" {
		return ""
	}
	for _, step := range value(value(j.Spec).SubJobs) {
		if reason := innermostReason(step); reason != "" {
			return reason
		}
	}
	return value(status.Reason)
}

// explain returns the error for what has happened, typed by the job's reason if the job has failed.
func (j job) explain(what string) error {
	m, known := byCode(func(code string) bool { return strings.Contains(j.reason, code) })
	if !known {
		m = errorClass{kind: providers.Failed, advice: "the CCE console's operation records have the details"}
	}
	if j.failed() {
		what += ": " + cmp.Or(excerpt(j.reason), "no reason is given") + " (job " + j.id + ")"
	}
	return m.of(what)
}

// job reads a job, and one that has ended only once.
func (s *session) job(ctx context.Context, owner providers.Owner, id string) (job, error) {
	ended := s.endedJobs.Get(owner)
	if i := slices.IndexFunc(ended, func(j job) bool { return j.id == id }); i >= 0 {
		return ended[i], nil
	}
	j, err := s.showJob(ctx, id)
	if err == nil && j.phase != "" && !j.running() {
		s.endedJobs.Update(owner, func(jobs *[]job) { *jobs = append(*jobs, j) })
	}
	return j, err
}
