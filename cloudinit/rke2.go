package cloudinit

// RKE2 joins as an rke2 agent or server. Its packages and its tarball both bring the unit.
type RKE2 struct{ Agent }

func (r RKE2) plan(m Machine) (plan, error) {
	install := needProgram("rke2")
	if release := r.release(m, "rke2"); release != "" {
		install = runInstaller("https://get.rke2.io", "INSTALL_RKE2_TYPE="+role(m)+" INSTALL_RKE2_VERSION="+shellQuote(release))
	}
	return r.planFor("rke2", "rke2-"+role(m), m, install)
}
