// Package sandbox is an environment for the operator to run in with no cloud account:
// a real etcd and kube-apiserver, simulated clouds, and simulated guests.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/managednode/operator/test/sandbox/guest"
	"github.com/managednode/operator/test/sandbox/vcenter"
)

const (
	startTimeout = 2 * time.Minute
	pollInterval = 50 * time.Millisecond
)

// Connect makes the VMs of vc boot the guests of fleet. It returns the ID by which fleet knows a VM.
func Connect(vc *vcenter.Server, fleet *guest.Fleet) (guestID func(vcenter.VM) string) {
	id := func(vm string) string { return vc.URL() + "/" + vm }
	vc.OnPower(func(vm string, on bool) {
		if on {
			fleet.PowerOn(id(vm), hardware{vc, vm})
		} else {
			fleet.Halt(id(vm))
		}
	})
	return func(vm vcenter.VM) string { return id(vm.ID) }
}

type hardware struct {
	vc *vcenter.Server
	id string
}

func (h hardware) Read() (guest.Machine, error) {
	vm, ok := h.vc.ByID(h.id)
	if !ok {
		return guest.Machine{}, fmt.Errorf("VM %s is gone", h.id)
	}
	userData, errUserData := vm.GuestInfo("userdata")
	metadata, errMetadata := vm.GuestInfo("metadata")
	m := guest.Machine{UUID: vm.UUID, CPUs: vm.CPUs, MemoryMiB: vm.MemoryMiB, UserData: userData, Metadata: metadata}
	for _, nic := range vm.NICs {
		m.MACs = append(m.MACs, strings.ToLower(nic.MAC))
	}
	for _, disk := range vm.FirstClassDisks {
		m.DiskSerials = append(m.DiskSerials, disk.Serial)
	}
	return m, errors.Join(errUserData, errMetadata)
}

func (h hardware) ReportAddresses(byMAC map[string][]string) { h.vc.ReportAddresses(h.id, byMAC) }

func (h hardware) Report(line string) {
	if vm, ok := h.vc.ByID(h.id); ok {
		_ = vm.SetGuestInfo(context.Background(), "guestinfo.managednode.report", line) // The script ignores a failure too.
	}
}

// Credentials returns the Secret that vcenter.Server.Spec names.
func Credentials() *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "vsphere"},
		Data:       map[string][]byte{"username": []byte(vcenter.Username), "password": []byte(vcenter.Password)},
	}
}
