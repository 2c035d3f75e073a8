package cloudinit

import (
	"fmt"
	"strings"
)

// setRoutes installs a unit with the given ExecStart lines. It knows no
// network manager; instead a timer puts back what one drops when it renews an interface.
const setRoutes = `cat >/etc/systemd/system/managednode-routes.service <<'UNIT'
[Unit]
Description=Routes of this ManagedNode
Wants=network-online.target
After=network-online.target
Before=kubelet.service
StartLimitIntervalSec=0
[Service]
Type=oneshot
%s[Install]
WantedBy=multi-user.target
UNIT
cat >/etc/systemd/system/managednode-routes.timer <<'UNIT'
[Timer]
OnActiveSec=60
OnUnitInactiveSec=60
[Install]
WantedBy=timers.target
UNIT
systemctl daemon-reload
systemctl enable managednode-routes.service
systemctl enable --now managednode-routes.timer
for _ in $(seq 60); do
  if systemctl start managednode-routes.service; then exit 0; fi
  sleep 2
done
journalctl --no-pager --output cat --lines 10 --unit managednode-routes
exit 1`

// routeStep returns shell that permanently sets the routes that the guest's network configuration lacks, or "" if it lacks none.
func routeStep(m Machine) string {
	switch {
	case m.CloudNetwork:
		return cloudRoutes(m.Interfaces)
	case routeFiles(m) != nil:
		return exitUnderNetplan + fmt.Sprintf(setRoutes, "ExecStart=/bin/sh "+Dir+"/routes.sh\n")
	}
	return ""
}

const exitUnderNetplan = "[ ! -e /etc/netplan/50-cloud-init.yaml ] || exit 0\n"

// repairHead defines rank, which gives the default routes of the family $1 on $dev the metric $2,
// or removes them if that is "none". The script marks its own routes with a protocol number, and leaves them alone.
const repairHead = "#!/bin/sh\nset -eu\n" + exitUnderNetplan + deviceByMAC + `rank() {
  ip "$1" route show default dev "$dev" | grep -v 'proto 241' | while read -r route; do
    via=$(echo "$route" | sed -n 's/.*via \([^ ]*\).*/\1/p') metric=$(echo "$route" | sed -n 's/.*metric \([0-9]*\).*/\1/p')
    if [ -z "$via" ] || [ "$metric" = "$2" ]; then continue; fi
    ip "$1" route del default via "$via" dev "$dev" metric "${metric:-0}"
    [ "$2" = none ] || ip "$1" route replace default via "$via" dev "$dev" metric "$2" onlink
  done
}
`

// routeFiles returns a script for a guest without netplan, if it needs one. For NetworkManager, ifupdown and
// sysconfig, cloud-init drops on-link, use-routes and, in older versions, a route's metric.
func routeFiles(m Machine) []File {
	if m.CloudNetwork {
		return nil
	}
	// All ranking comes first, or a route of ours could replace another interface's that has the same metric.
	var ranks, routes strings.Builder
	dropped := false
	for i, iface := range m.Interfaces {
		dev := "dev=$(device " + shellQuote(strings.ToLower(iface.MAC)) + ")\n"
		static := staticRoutes(m.Interfaces, i)
		switch {
		case iface.DHCP4 && !iface.UseDHCPRoutes:
			ranks.WriteString(dev + `ip -4 route flush dev "$dev" proto dhcp scope global` + "\nrank -4 none\n")
			if !iface.Primary {
				fmt.Fprintf(&ranks, "rank -6 %d\n", defaultMetric(m.Interfaces, i))
			}
		case !iface.Primary && (iface.DHCP4 || iface.DHCP6 || len(static) > 0):
			fmt.Fprintf(&ranks, "%srank -4 %d\nrank -6 %[2]d\n", dev, defaultMetric(m.Interfaces, i))
		}
		for _, r := range static {
			fmt.Fprintf(&routes, "%sip route replace %s via %s dev \"$dev\" metric %d proto 241 onlink\n", dev, r.To, r.Via, r.Metric)
			dev, dropped = "", dropped || r.Metric != 0 || offSubnet(iface, r.Via)
		}
	}
	if ranks.Len() == 0 && !dropped {
		return nil
	}
	return []File{newFile("routes.sh", []byte(repairHead+ranks.String()+routes.String()))}
}

// cloudRoutes needs no device, since a cloud accepts only next hops in the subnet of one.
func cloudRoutes(interfaces []Interface) string {
	var commands strings.Builder
	for _, iface := range interfaces {
		for _, r := range iface.Routes {
			fmt.Fprintf(&commands, "ExecStart=/usr/bin/env ip route replace %s via %s metric %d\n", r.To, r.Via, r.Metric)
		}
	}
	if commands.Len() == 0 {
		return ""
	}
	return fmt.Sprintf(setRoutes, &commands)
}
