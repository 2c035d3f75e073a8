package cloudinit

import "fmt"

// K3s joins as a k3s agent or server.
type K3s struct{ Agent }

// k3sServer is the unit of a control-plane node.
const k3sServer = "k3s"

// k3sUnit gives a bare binary the unit that only the installer would write.
const k3sUnit = `
systemctl cat %[1]s >/dev/null 2>&1 || cat >/etc/systemd/system/%[1]s.service <<UNIT
[Unit]
Description=k3s %[2]s
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
TimeoutStartSec=0
ExecStartPre=-/sbin/modprobe -a br_netfilter overlay
ExecStart=$(command -v k3s) %[2]s
Restart=always
RestartSec=5
KillMode=process
Delegate=yes
TasksMax=infinity
LimitNOFILE=1048576

[Install]
WantedBy=multi-user.target
UNIT`

func (k K3s) plan(m Machine) (plan, error) {
	unit := "k3s-agent"
	if m.ControlPlane {
		unit = k3sServer
	}
	install := needProgram("k3s") + fmt.Sprintf(k3sUnit, unit, role(m))
	if release := k.release(m, "k3s"); release != "" {
		// Without INSTALL_K3S_EXEC the installer makes a server, whatever config.yaml says.
		install = runInstaller("https://get.k3s.io", "INSTALL_K3S_EXEC="+role(m)+" INSTALL_K3S_SKIP_ENABLE=true INSTALL_K3S_SKIP_START=true INSTALL_K3S_VERSION="+shellQuote(release))
	}
	return k.planFor("k3s", unit, m, install)
}
