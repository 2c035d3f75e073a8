package vsphere

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/utils/ptr"

	"github.com/managednode/operator/providers"
)

// ruleName is the ownership tag of a spread group's rule, so its form must never change. It is within vSphere's 80 characters.
func ruleName(rule providers.SpreadRule) string {
	return fmt.Sprintf("managednode-%.50s-%.6x", rule.Group, sha256.Sum256([]byte(rule.Owner.Cluster+"/"+rule.Group)))
}

// UpdateRule implements providers.RuleKeeper with a DRS anti-affinity rule in the VM's cluster.
// An edit replaces the rule's whole list of VMs, so each vCenter has only one under way at a time.
func (c *cloud) UpdateRule(ctx context.Context, rule providers.SpreadRule) (done bool, err error) {
	shared := c.session.shared
	if !shared.editingRule.TryLock() {
		return false, nil
	}
	defer shared.editingRule.Unlock()
	err = c.session.do(ctx, "update the anti-affinity rule "+ruleName(rule), func(conn *conn) error {
		if shared.ruleTask != (ref{}) {
			info, err := readTask(ctx, conn, shared.ruleTask)
			if err != nil || info != nil && unfinished(info.State) {
				return err
			}
			if shared.ruleTask = (ref{}); taskError(info) != nil {
				shared.ruleFailures[shared.ruleEditor] = taskError(info)
			}
		}
		if failure := shared.ruleFailures[rule.Owner]; failure != nil {
			delete(shared.ruleFailures, rule.Owner)
			return failure
		}
		task, err := editRule(ctx, conn, rule)
		if done = task == nil && err == nil; task != nil {
			shared.ruleTask, shared.ruleEditor = task.Reference(), rule.Owner
		}
		return err
	})
	return done, err
}

// editRule returns nil if the rule is as wanted, or the VM is on a host that is in no cluster.
func editRule(ctx context.Context, conn *conn, rule providers.SpreadRule) (*object.Task, error) {
	v, err := findVM(ctx, conn, rule.Owner)
	if err != nil || v == nil || v.Runtime.Host == nil {
		return nil, err
	}
	var (
		host    mo.HostSystem
		cluster mo.ClusterComputeResource
	)
	if err := conn.properties().RetrieveOne(ctx, *v.Runtime.Host, []string{"parent"}, &host); err != nil || host.Parent.Type != "ClusterComputeResource" {
		return nil, err
	}
	if err := conn.properties().RetrieveOne(ctx, *host.Parent, []string{"configurationEx", "host"}, &cluster); err != nil {
		return nil, err
	}
	has := findRule(cluster, ruleName(rule))
	members, err := ruleMembers(ctx, conn, rule, v.Self, has, cluster.Host)
	edit := ruleEdit(ruleName(rule), has, members)
	if err != nil || edit == nil {
		return nil, err
	}
	return object.NewClusterComputeResource(conn.Client, cluster.Self).Reconfigure(ctx, &types.ClusterConfigSpecEx{RulesSpec: []types.ClusterRuleSpec{*edit}}, true)
}

func findRule(cluster mo.ClusterComputeResource, name string) *types.ClusterAntiAffinityRuleSpec {
	if config, ok := cluster.ConfigurationEx.(*types.ClusterConfigInfoEx); ok {
		for _, info := range config.Rule {
			if rule, ok := info.(*types.ClusterAntiAffinityRuleSpec); ok && rule.Name == name {
				return rule
			}
		}
	}
	return nil
}

// ruleMembers returns the VMs that the rule is to have, of those that exist on one of the hosts.
func ruleMembers(ctx context.Context, conn *conn, rule providers.SpreadRule, self ref, has *types.ClusterAntiAffinityRuleSpec, hosts []ref) (members []ref, _ error) {
	all := []ref{self}
	if has != nil {
		all = append(all, has.Vm...)
	}
	for _, owner := range rule.Members {
		found, err := object.NewSearchIndex(conn.Client).FindAllByUuid(ctx, nil, instanceUUID(owner), true, new(true))
		if err != nil {
			return nil, err
		} else if len(found) == 1 {
			all = append(all, found[0].Reference())
		}
	}
	for _, r := range sortedRefs(all) {
		var v mo.VirtualMachine
		switch err := conn.properties().RetrieveOne(ctx, r, []string{"runtime.host"}, &v); {
		case rule.Leave && r == self, isGone(err):
		case isForbidden(err), err == nil && slices.Contains(hosts, ptr.Deref(v.Runtime.Host, ref{})):
			members = append(members, r)
		case err != nil:
			return nil, err
		}
	}
	return members, nil
}

func sortedRefs(refs []ref) []ref {
	return slices.Compact(slices.SortedFunc(slices.Values(refs), func(a, b ref) int { return strings.Compare(a.Value, b.Value) }))
}

// ruleEdit returns nil if none is needed. vCenter takes no rule with fewer than two VMs.
func ruleEdit(name string, has *types.ClusterAntiAffinityRuleSpec, members []ref) *types.ClusterRuleSpec {
	want := &types.ClusterAntiAffinityRuleSpec{ClusterRuleInfo: types.ClusterRuleInfo{Name: name, Enabled: new(true), UserCreated: new(true)}, Vm: members}
	switch {
	case has == nil && len(members) < 2:
		return nil
	case has == nil:
		return &types.ClusterRuleSpec{ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationAdd}, Info: want}
	case len(members) < 2:
		return &types.ClusterRuleSpec{ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationRemove, RemoveKey: has.Key}}
	case ptr.Deref(has.Enabled, false) && slices.Equal(sortedRefs(has.Vm), members):
		return nil
	}
	want.Key, want.RuleUuid = has.Key, has.RuleUuid
	return &types.ClusterRuleSpec{ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationEdit}, Info: want}
}
