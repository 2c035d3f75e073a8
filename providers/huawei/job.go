package huawei

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	cce "github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3"
	"github.com/huaweicloud/huaweicloud-sdk-go-v3/services/cce/v3/model"

	"github.com/managednode/operator/providers"
)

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
	if err == nil && value(reply.Status).Phase == nil {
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
