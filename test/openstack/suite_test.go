//go:build openstack

// Package openstack tests the provider against real OpenStack services with a fake hypervisor. cloud/run.sh starts them.
package openstack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	. "github.com/onsi/gomega"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/managednode/operator/api/v1alpha1"
)

const (
	timeout, startTimeout = 3 * time.Minute, 10 * time.Minute
	password              = "openstack-member-password"

	keystone, nova, neutron = "http://127.0.0.1:5000/v3", "http://127.0.0.1:8774/v2.1", "http://127.0.0.1:9696/v2.0"
	glance, cinder          = "http://127.0.0.1:9292/v2", "http://127.0.0.1:8776/v3"
)

var (
	ctx = context.Background()
	// admin sets the cloud up. member has the role that the operator has, in its project.
	admin, member  account
	project, user  string
	imageID, lanID string
	gateway        *front
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	if os.Getenv("OPENSTACK_STATE") == "" {
		panic("run this with make test-openstack, which gives it a cloud and a network namespace")
	}
	gateway = startFront()
	defer gateway.Close()
	began := time.Now()
	fillCatalog()
	fillProject()
	fmt.Println("OpenStack is ready after", time.Since(began).Round(time.Second))
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func newGomega(t *testing.T) *WithT {
	g := NewWithT(t)
	g.SetDefaultEventuallyTimeout(timeout)
	g.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	return g
}

// await repeats a step while the services start.
func await(step func() error) {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(time.Second) {
		err := step()
		if failed := must(filepath.Glob(filepath.Join(os.Getenv("OPENSTACK_STATE"), "log", "*.failed"))); err != nil && (len(failed) > 0 || time.Now().After(deadline)) {
			panic(fmt.Sprint("OpenStack did not start: ", err, failed))
		} else if err == nil {
			return
		}
	}
}

// account calls the services directly, and shares no code with the provider.
type account struct{ *gophercloud.ProviderClient }

func logIn(name, password string) (a account) {
	await(func() (err error) {
		a.ProviderClient, err = openstack.AuthenticatedClient(ctx, gophercloud.AuthOptions{
			IdentityEndpoint: keystone, Username: name, Password: password, DomainID: "default", TenantName: name, AllowReauth: true,
		})
		return err
	})
	return a
}

func (a account) try(method, url, body string, args ...any) (reply json.RawMessage, _ error) {
	opts := &gophercloud.RequestOpts{
		OkCodes: []int{200, 201, 202, 204}, KeepResponseBody: true,
		MoreHeaders: map[string]string{"X-OpenStack-Nova-API-Version": "2.79", "Content-Type": "application/json"},
	}
	if body != "" {
		opts.RawBody = strings.NewReader(fmt.Sprintf(body, args...))
	}
	resp, err := a.Request(ctx, method, url, opts)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	_ = json.NewDecoder(resp.Body).Decode(&reply) // Many replies have no body.
	return reply, nil
}

func (a account) do(method, url, body string, args ...any) { must(a.try(method, url, body, args...)) }

// create returns the ID in a reply such as {"port": {"id": ...}}.
func (a account) create(url, body string, args ...any) (id string) {
	var reply map[string]struct{ ID string }
	check(json.Unmarshal(must(a.try(http.MethodPost, url, body, args...)), &reply))
	for _, item := range reply {
		id = item.ID
	}
	return id
}

// list starts again if the last item of a page is deleted before the next page is read. The services refuse such a marker.
func list[T any](a account, first, key string) (all []T) {
	for url, restarts := first, 0; url != ""; {
		reply, err := a.try(http.MethodGet, url, "")
		refused := gophercloud.ResponseCodeIs(err, http.StatusNotFound) || gophercloud.ResponseCodeIs(err, http.StatusBadRequest)
		if refused && url != first && restarts < 10 {
			all, url, restarts = nil, first, restarts+1
			continue
		}
		var page map[string]json.RawMessage
		var items []T
		var links []gophercloud.Link
		check(json.Unmarshal(must(reply, err), &page))
		check(json.Unmarshal(page[key], &items))
		_ = json.Unmarshal(page[key+"_links"], &links) // The last page has none.
		all, url = append(all, items...), must(gophercloud.ExtractNextURL(links))
	}
	return all
}

type item struct{ ID, Name string }

// fillCatalog gives each service an admin endpoint at the gateway. That is the interface which the operator is told to use.
func fillCatalog() {
	admin = logIn("admin", "test")
	for kind, url := range map[string]string{"compute": nova, "network": "http://127.0.0.1:9696", "image": "http://127.0.0.1:9292", "volumev3": cinder, "placement": "http://127.0.0.1:8778"} {
		id := admin.create(keystone+"/services", `{"service": {"type": %q, "name": %[1]q}}`, kind)
		for _, e := range [][2]string{{"public", url}, {"internal", url}, {"admin", gateway.to(url)}} {
			admin.create(keystone+"/endpoints", `{"endpoint": {"service_id": %q, "interface": %q, "url": %q, "region_id": "RegionOne"}}`, id, e[0], e[1])
		}
	}
	project = admin.create(keystone+"/projects", `{"project": {"name": "operator"}}`)
	user = admin.create(keystone+"/users", `{"user": {"name": "operator", "password": %q}}`, password)
	admin.do(http.MethodPut, fmt.Sprintf("%s/projects/%s/users/%s/roles/%s", keystone, project, user, list[item](admin, keystone+"/roles?name=member", "roles")[0].ID), "")
	admin, member = logIn("admin", "test"), logIn("operator", password)
	for url, want := range map[string]string{
		glance + "/images": "images", neutron + "/networks": "networks", cinder + "/scheduler-stats/get_pools": "storage", nova + "/os-hypervisors/statistics": `"count":2`,
	} {
		await(func() error {
			reply, err := admin.try(http.MethodGet, url, "")
			if err == nil && !strings.Contains(strings.ReplaceAll(string(reply), " ", ""), want) {
				err = fmt.Errorf("%s answers %s", url, reply)
			}
			return err
		})
	}
}

func fillProject() {
	for _, f := range []struct {
		name             string
		vcpus, ram, disk int
	}{{"small", 2, 2048, 10}, {"medium", 4, 4096, 20}, {"large", 8, 8192, 40}, {"GPU (T4)", 2, 2048, 10}, {"too-big", 2, 4 << 20, 10}} {
		id := admin.create(nova+"/flavors", `{"flavor": {"name": %q, "vcpus": %d, "ram": %d, "disk": %d}}`, f.name, f.vcpus, f.ram, f.disk)
		if strings.HasPrefix(f.name, "GPU") {
			admin.do(http.MethodPost, nova+"/flavors/"+id+"/os-extra_specs", `{"extra_specs": {"pci_passthrough:alias": "t4:1"}}`)
		}
	}
	for _, name := range []string{"node", "other-1", "other-2"} {
		var image item
		check(json.Unmarshal(must(admin.try(http.MethodPost, glance+"/images", `{"name": %q, "visibility": "public", "disk_format": "raw", "container_format": "bare"}`, name)), &image))
		reply, err := admin.Request(ctx, http.MethodPut, glance+"/images/"+image.ID+"/file", &gophercloud.RequestOpts{
			RawBody: strings.NewReader(strings.Repeat("\x00", 1<<20)), OkCodes: []int{204}, MoreHeaders: map[string]string{"Content-Type": "application/octet-stream"},
		})
		check(err)
		check(reply.Body.Close())
		imageID = cmp.Or(imageID, image.ID)
	}
	for _, name := range []string{"fast", "slow"} {
		admin.create(cinder+"/types", `{"volume_type": {"name": %q}}`, name)
	}
	subnet := func(a account, network, cidr string) string {
		return a.create(neutron+"/subnets", `{"subnet": {"network_id": %q, "cidr": %q, "ip_version": %d}}`, network, cidr, map[bool]int{false: 4, true: 6}[strings.Contains(cidr, ":")])
	}
	public := admin.create(neutron+"/networks", `{"network": {"name": "public", "router:external": true}}`)
	subnet(admin, public, "203.0.113.0/24")
	lanID = member.create(neutron+"/networks", `{"network": {"name": "lan"}}`)
	subnet(member, lanID, "fd00:10::/64")
	router := member.create(neutron+"/routers", `{"router": {"external_gateway_info": {"network_id": %q}}}`, public)
	member.do(http.MethodPut, neutron+"/routers/"+router+"/add_router_interface", `{"subnet_id": %q}`, subnet(member, lanID, "10.10.0.0/24"))
	subnet(member, member.create(neutron+"/networks", `{"network": {"name": "storage", "port_security_enabled": false}}`), "10.20.0.0/24")
	member.create(neutron+"/security-groups", `{"security_group": {"name": "nodes"}}`)
	admin.do(http.MethodPut, nova+"/os-quota-sets/"+project, `{"quota_set": {"cores": -1, "ram": -1}}`)
	await(func() error {
		// This list leaves out a host until it has been mapped to its cell.
		if mapped := list[item](admin, nova+"/os-hypervisors", "hypervisors"); len(mapped) < 2 {
			return errors.New("a hypervisor is missing")
		}
		return nil
	})
}

func settings() v1alpha1.Provider {
	return v1alpha1.Provider{OpenStack: &v1alpha1.OpenStack{CredentialsSecret: "openstack", Image: "node"}}
}

func secretWith(auth string) map[string][]byte {
	return map[string][]byte{"ca.crt": gateway.ca(), "clouds.yaml": fmt.Appendf(nil,
		"clouds: {lab: {interface: admin, cacert: /etc/ssl/private-ca.pem, auth: {auth_url: %q, %s}}}", gateway.to(keystone), auth)}
}

// newCredential returns a Secret's data with a new application credential, and a function that deletes that.
func newCredential() (secret map[string][]byte, revoke func()) {
	url := keystone + "/users/" + user + "/application_credentials"
	id := member.create(url, `{"application_credential": {"name": %q, "secret": %q}}`, rand.Text(), password)
	return secretWith(fmt.Sprintf("application_credential_id: %q, application_credential_secret: %s", id, password)), func() { member.do(http.MethodDelete, url+"/"+id, "") }
}
