// Package libvirt makes machines on libvirt hosts, from a copy of a base volume.
//
// A domain is defined before any of its volumes is created, and undefined after the last is deleted.
// Its metadata names them, so whatever a crash leaves is found through the domain.
package libvirt

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/internal/console"
	"github.com/managednode/operator/providers/internal/gate"
	"github.com/managednode/operator/providers/internal/message"
	"github.com/managednode/operator/providers/internal/pool"
)

// Factory is the libvirt provider. Groups with the same hosts and credentials share a session.
var Factory = providers.Factory{Name: "libvirt", Starter: starter, Describe: describe, New: func(options providers.Options) providers.Provider {
	claimingGPUs := gate.New(options.Clock, 1)
	return pool.New(keyOf, func(key sessionKey) *session { return newSession(key, options, claimingGPUs) }, newCloud)
}}

const (
	providerIDPrefix = "libvirt://"
	// scope is the same for all groups. Each machine records its own host and storage pool.
	scope = "libvirt"
	uefi  = "UEFI"
)

var invalid = message.Path("spec.provider.libvirt").Invalidf

func describe(spec v1alpha1.Provider) (providers.Description, bool) {
	l := spec.Libvirt
	if l == nil {
		return providers.Description{}, false
	}
	d := providers.Description{
		Capabilities: providers.Capabilities{
			Boot: providers.BootAfterCreate, PowerControl: true, ReportCommand: console.ReportCommand,
			Unsupported: map[providers.Feature]string{providers.Adapter: "every interface is a virtio device; remove the field"},
			// Sending again soon is safe, because defining the same domain twice changes nothing.
			ResendAfter: 3 * time.Second, AppearsWithin: 2 * callTimeout,
		},
		Settings: []providers.Setting{{Name: "provider.libvirt.baseVolume", Value: l.BaseVolume, Image: true}},
	}
	if l.Firmware == uefi {
		d.Settings = append(d.Settings, providers.Setting{Name: "provider.libvirt.firmware", Value: uefi})
	}
	if l.CredentialsSecret != "" {
		d.Secrets = []string{string(l.CredentialsSecret)}
	}
	d.GPUTypes = gpuTypes(l)
	for _, h := range l.Hosts {
		d.Zones = append(d.Zones, string(h.Name))
	}
	return d, true
}

func gpuTypes(l *v1alpha1.Libvirt) map[string]string {
	models := map[string]string{}
	for _, t := range l.GPUTypes {
		models[string(t.Name)] = pciModel(t.VendorID, t.DeviceID)
	}
	return models
}

type sessionKey struct {
	// hosts is JSON.
	hosts string
	credentials
}

func keyOf(spec v1alpha1.Provider, secrets pool.Secrets) (sessionKey, error) {
	hosts, err := json.Marshal(spec.Libvirt.Hosts)
	secret := secrets[string(spec.Libvirt.CredentialsSecret)]
	return sessionKey{string(hosts), credentials{
		ca: string(secret["ca.crt"]), certificate: string(secret["tls.crt"]), key: string(secret["tls.key"]), sshKey: string(secret["ssh-privatekey"]),
	}}, err
}

// session has a connection to each host.
type session struct {
	hosts []*host
	// placing lets one create call at a time choose a host, so that two do not count on the same memory.
	placing *gate.Gate
	// claimingGPUs does the same for devices. All sessions share it, since they may share a host.
	claimingGPUs *gate.Gate
	stop         context.CancelFunc
	running      sync.WaitGroup
}

func newSession(key sessionKey, options providers.Options, claimingGPUs *gate.Gate) *session {
	ctx, stop := context.WithCancel(context.Background())
	s := &session{placing: gate.New(options.Clock, 1), claimingGPUs: claimingGPUs, stop: stop}
	var hosts []v1alpha1.LibvirtHost
	_ = json.Unmarshal([]byte(key.hosts), &hosts) // keyOf has written it.
	for _, spec := range hosts {
		h := newHost(spec, key.credentials, options)
		s.hosts = append(s.hosts, h)
		s.running.Go(func() { h.stayConnected(ctx) })
	}
	return s
}

func (s *session) Forget(owner providers.Owner) {
	for _, h := range s.hosts {
		h.copies.Forget(owner)
	}
}

func (s *session) Close() {
	s.stop()
	s.running.Wait()
}

// cloud is one group's view of its hosts.
type cloud struct {
	*session
	spec v1alpha1.Libvirt
}

func newCloud(s *session, spec v1alpha1.Provider, _ pool.Secrets) providers.Cloud {
	c := &cloud{session: s, spec: *spec.Libvirt.DeepCopy()}
	c.spec.StoragePool = cmp.Or(c.spec.StoragePool, "default")
	return c
}
