// Command manager runs the ManagedNode operator.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"runtime/debug"

	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"

	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/internal/version"
	"github.com/managednode/operator/providers"
	"github.com/managednode/operator/providers/all"
)

// gcPercent is a third of Go's own. Most of the heap is a cache that stays, and the manager is mostly idle.
const gcPercent = 35

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run() error {
	// A pod's host name is its name, except on the host's network.
	hostname, _ := os.Hostname()
	opts := controllers.Options{Providers: all.Factories, Cloud: providers.Options{Clock: clock.RealClock{}}, PodName: cmp.Or(os.Getenv("POD_NAME"), hostname)}
	opts.BindFlags(flag.CommandLine)
	showVersion := flag.Bool("version", false, "Print the version, and exit.")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	switch {
	case *showVersion:
		fmt.Println("manager", version.Version)
		return nil
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", flag.Arg(0))
	case opts.Cloud.MaxClones < 1:
		return fmt.Errorf("--vsphere-max-clones is %d; it must be at least 1", opts.Cloud.MaxClones)
	case opts.Cloud.PollInterval <= 0:
		return fmt.Errorf("--cloud-poll-interval is %s; it must be above zero", opts.Cloud.PollInterval)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	logger := zap.New(zap.UseFlagOptions(&logging))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	if opts.Manager.Metrics.SecureServing {
		opts.Manager.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	return controllers.Run(ctrl.SetupSignalHandler(), config, opts)
}
