//go:build chaos

package chaos

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/managednode/operator/test/sandbox"
)

type rule string

const (
	oneMachine    rule = "one machine for a ManagedNode"
	oneAddress    rule = "no address twice"
	handsOff      rule = "nothing foreign is touched"
	noSecret      rule = "no secret is shown"
	noCrash       rule = "no panic or data race"
	converges     rule = "all converges"
	noLeak        rule = "nothing leaks"
	disksKept     rule = "no retained disk is lost"
	diskUnshared  rule = "no disk is shared"
	disksShown    rule = "every disk is reported"
	renameKeeps   rule = "a rename keeps its machine"
	budgetsHold   rule = "no disruption budget is broken"
	volumesDetach rule = "volumes detach before a machine halts"
	fewDown       rule = "no more nodes are down than the group allows"
	quorumHolds   rule = "etcd keeps its quorum"
	membersMatch  rule = "etcd's members are the control-plane nodes"
	// harness is for a run that could not do its own part.
	harness rule = "the run itself works"
)

type violation struct {
	rule   rule
	detail string
}

// machine is one as its cloud knows it.
type machine struct {
	id, owner                string
	cpus, memoryMiB, diskMiB int32
	addresses                []string
}

// clashes finds machines that share an owner or an address.
func clashes(machines []machine) (found []violation) {
	for i, a := range machines {
		for _, b := range machines[:i] {
			if a.owner == b.owner {
				found = append(found, violation{oneMachine, fmt.Sprintf("%s has the machines %s and %s", a.owner, b.id, a.id)})
			}
			for _, address := range a.addresses {
				if slices.Contains(b.addresses, address) {
					found = append(found, violation{oneAddress, fmt.Sprintf("%s is given to %s (%s) and %s (%s)", address, b.owner, b.id, a.owner, a.id)})
				}
			}
		}
	}
	return found
}

func touched(planted []foreign) (found []violation) {
	for _, f := range planted {
		if is := f.read(); is == "" {
			found = append(found, violation{handsOff, fmt.Sprintf("%s is gone; it was %q", f.name, f.was)})
		} else if is != f.was {
			found = append(found, violation{handsOff, fmt.Sprintf("%s was %q and is %q", f.name, f.was, is)})
		}
	}
	return found
}

var secrets = sandbox.SecretPattern(plantedSecret)

func secretsIn(place, text string) []violation {
	if secret := secrets.FindString(text); secret != "" {
		return []violation{{noSecret, fmt.Sprintf("%s shows %q", place, secret)}}
	}
	return nil
}

var crashes = regexp.MustCompile(`DATA RACE|panic|fatal error:`)

func crashesIn(replica, line string) []violation {
	if crashes.MatchString(line) {
		return []violation{{noCrash, fmt.Sprintf("%s logs: %.300s", replica, strings.TrimSpace(line))}}
	}
	return nil
}
