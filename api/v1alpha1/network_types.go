package v1alpha1

import "k8s.io/apimachinery/pkg/util/intstr"

// Values of Network.MACAddress that leave the choice to the cloud.
const (
	MACGenerate = "generate"
	MACIgnore   = "ignore"
)

// IP is an IPv4 or IPv6 address without a prefix length.
// +kubebuilder:validation:MaxLength=39
// +kubebuilder:validation:XValidation:rule="self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?))$')",message="must be an IP address without a prefix length, such as 10.0.0.1 or fd00::1"
type IP string

// Address is an IPv4 or IPv6 address, with or without a prefix length.
// +kubebuilder:validation:MaxLength=43
// +kubebuilder:validation:XValidation:rule="self.matches('^(|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')",message="must be an IP address, such as 10.0.0.80, 10.0.0.80/24 or fd00::80/64"
type Address string

// Destination is a network in CIDR form, one address, or "default".
// +kubebuilder:validation:MaxLength=43
// +kubebuilder:validation:XValidation:rule="self.matches('^(default|(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])([.](25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])){3}(/(3[0-2]|[12]?[0-9]))?|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}|([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?::([0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){0,6})?)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$')",message="must be a network such as 172.30.0.0/16, an IP address, or default"
type Destination string

// Network is one network interface. A ManagedNode's item overrides its group's item for the
// same network, field by field. For that reason, no field has a default in the schema.
// +kubebuilder:validation:XValidation:rule="!has(self.addresses) || self.addresses.all(a, a.contains('/'))",message="every item of addresses needs a prefix length, such as fd00::80/64"
type Network struct {
	// Network is the network's name in the cloud. Use its ID if several networks have that name. On libvirt, bridge:NAME is a bridge on the host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=255
	Network string `json:"network"`

	// Primary selects the interface that supplies the node IP. Default: the first.
	// +optional
	Primary *bool `json:"primary,omitempty"`

	// Address is a static address. Write it with a /prefix, or set netmask.
	// It turns DHCP off unless this item also says dhcp: true.
	// +optional
	Address Address `json:"address,omitempty"`

	// Netmask is for an address without a /prefix. It is dotted (255.255.255.0) or a prefix length (24).
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^(|12[0-8]|1[01][0-9]|[1-9][0-9]?|255[.]255[.]255[.](255|254|252|248|240|224|192|128|0)|255[.]255[.](254|252|248|240|224|192|128|0)[.]0|255[.](254|252|248|240|224|192|128|0)[.]0[.]0|(254|252|248|240|224|192|128)[.]0[.]0[.]0)$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || (self >= 1 && self <= 128)",message="must be a prefix length from 1 to 128, or a dotted mask such as 255.255.255.0"
	Netmask *intstr.IntOrString `json:"netmask,omitempty"`

	// Addresses are additional static addresses for dual stack, each with a /prefix.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Addresses []Address `json:"addresses,omitzero"`

	// Pools give each node one address per IP family, unless the node sets its own
	// address or asks for DHCP. Only a NodeGroup can have pools.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Pools []AddressPool `json:"pools,omitempty"`

	// Gateway is the next hop of the default route. A node inherits its group's gateway if it has a static
	// address that is in the gateway's subnet or has no subnet. Any static address inherits a link-local gateway.
	// +optional
	Gateway IP `json:"gateway,omitempty"`

	// DHCP asks for an IPv4 lease. Default: true unless the interface has a static address or dhcp6.
	// +optional
	DHCP *bool `json:"dhcp,omitempty"`

	// DHCP6 asks for an IPv6 lease. Default: false.
	// +optional
	DHCP6 *bool `json:"dhcp6,omitempty"`

	// UseDHCPRoutes installs the routes that come with a lease. Default: true.
	// +optional
	UseDHCPRoutes *bool `json:"use-dhcp-routes,omitempty"`

	// Routes are static routes. A node's list replaces its group's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Routes []Route `json:"routes,omitzero"`

	// MACAddress is a unicast MAC address. If it is omitted, generate or ignore, the cloud assigns one.
	// +optional
	// +kubebuilder:validation:MaxLength=17
	// +kubebuilder:validation:XValidation:rule="self.matches('(?i)^(|generate|ignore|[0-9a-f][02468ace](:[0-9a-f]{2}){5})$')",message="must be a unicast MAC such as 00:50:56:12:34:56, generate or ignore"
	MACAddress string `json:"mac-address,omitempty"`

	// NIC renames the interface in the guest. Default: the guest's own name for it.
	// +optional
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:XValidation:rule="self.matches('^([a-zA-Z][a-zA-Z0-9_-]*)?$')",message="must be an interface name such as eth0"
	NIC string `json:"nic,omitempty"`

	// Adapter is the type of the virtual network card on vSphere. Default: vmxnet3.
	// +optional
	// +kubebuilder:validation:Enum=vmxnet3;e1000;e1000e
	Adapter string `json:"adapter,omitempty"`

	// MTU is the interface's MTU in bytes.
	// +optional
	// +kubebuilder:validation:Minimum=576
	// +kubebuilder:validation:Maximum=9000
	MTU int32 `json:"mtu,omitempty"`
}

// Route is a static route.
// +kubebuilder:validation:XValidation:rule="size(self.via) > 0 && (self.to == 'default' || self.to.contains(':') == self.via.contains(':'))",message="via must be an address of the same family as to"
type Route struct {
	// To is a network in CIDR form, one address, or "default".
	To Destination `json:"to"`

	// Via is the next hop.
	Via IP `json:"via"`

	// Metric is the route's priority. The route with the lowest metric is used.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Metric int32 `json:"metric,omitempty"`
}

// DNS configures the guest's resolver.
type DNS struct {
	// Nameservers are the addresses of the DNS servers.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MinLength=2
	Nameservers []IP `json:"nameservers,omitempty"`

	// Search lists the domains to try for short names.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Search []DomainName `json:"search,omitempty"`
}

// DomainName is a DNS name.
// +kubebuilder:validation:MaxLength=189
// +kubebuilder:validation:XValidation:rule="self.matches('(?i)^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be a DNS name such as example.com"
type DomainName string
