package cloudinit

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// The operator's files are written by a boothook, which cloud-init runs at every boot before any module.
// Unlike write_files and runcmd, it is not merged with the user's cloud-config, and a reboot cannot skip it.

// boothookHead keeps the join's state for as long as cloud-init keeps its own, so that cloud-init clean starts both again.
const boothookHead = `#cloud-boothook
#!/bin/sh
set -eu
mkdir -p -m 700 ` + Dir + `
cd ` + Dir + `
ln -sfn /var/lib/cloud cloud
[ -e cloud/instance/managednode ] || rm -rf state commands
touch cloud/instance/managednode
[ ! -e state/joined ] || exit 0
` + resumeModules + `
mkdir -p state
put() {
  mkdir -p "$(dirname "$2")"
  rm -f "$2"
  (umask 077; cat >"$2")
  chmod "$1" "$2"
}
`

// resumeModules has cloud-init repeat what a reboot interrupted: it records a module as done before it runs it, so that module
// is the newest file in sem/. Packages are tried again too, since guest customization connects the network only
// just before its reboot. Each module is repeated once, in case it is what reboots.
const resumeModules = `if [ -d state ] && [ ! -e state/commands.done ]; then
  for module in $(ls -t cloud/instance/sem | grep -m 1 ^config_) config_package_update_upgrade_install; do
    [ -e "state/$module" ] || rm -f "cloud/instance/sem/$module"
    touch "state/$module"
  done
  rm -f cloud/instance/sem/config_scripts_user
fi`

// boothookFiles writes the files again only if they have changed, as they do with a new token.
// The steps that complete them must then run again.
const boothookFiles = `if [ ! -e state/files-%[1]x ]; then
%[2]srm -f state/files-* state/step-*.done
sync
touch state/files-%[1]x
fi
`

const boothookTail = `[ ! -e routes.sh ] || sh routes.sh || true
[ ! -e early.sh ] || sh early.sh || true
systemctl enable --no-reload managednode-join.service
systemctl start --no-block managednode-join.service
`

// joinUnit runs after cloud-init, at every boot until the join is done. It names multi-user.target
// because cloud-final comes after that, which would otherwise be a cycle. As under
// cloud-final, a daemon that one of the user's commands starts is left running.
const joinUnit = `[Unit]
Description=Join this machine to its Kubernetes cluster
Wants=network-online.target
After=network-online.target multi-user.target cloud-final.service
ConditionPathExists=!` + Dir + `/state/joined
[Service]
ExecStart=/bin/sh -c 'exec sh ` + Dir + `/join.sh >>/var/log/cloud-init-output.log 2>&1'
KillMode=process
TasksMax=infinity
[Install]
WantedBy=multi-user.target
`

// unitFiles start the join script. The second sorts before all of the user's scripts, so that it can take them over.
var unitFiles = []File{
	{Path: "/etc/systemd/system/managednode-join.service", Content: joinUnit, Mode: 0o644},
	{Path: "/var/lib/cloud/instance/scripts/" + commandsHook, Content: "#!/bin/sh\nexec sh " + Dir + "/join.sh commands\n", Mode: 0o700},
}

func boothook(files []File) string {
	var puts strings.Builder
	for _, f := range slices.Concat(files, unitFiles) {
		end := unusedWord("@END", f.Content)
		fmt.Fprintf(&puts, "put %o %s <<'%s'\n%s\n%[3]s\n", f.Mode, shellQuote(f.Path), end, strings.TrimSuffix(f.Content, "\n"))
	}
	digest := sha256.Sum256([]byte(puts.String()))
	return boothookHead + fmt.Sprintf(boothookFiles, digest[:8], puts.String()) + boothookTail
}
