// Command manager is cmd/manager for the chaos run: the same controllers and providers, on a fast clock and with a short lease.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/managednode/operator/controllers"
	"github.com/managednode/operator/providers/all"
)

// These are real times. A standby sees renewals only to the second, so the lease outlasts the other two by more than that.
const (
	leaseDuration = 3 * time.Second
	renewDeadline = 1500 * time.Millisecond
	retryPeriod   = 250 * time.Millisecond
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run() error {
	var (
		opts    controllers.Options
		logging zap.Options
	)
	opts.BindFlags(flag.CommandLine)
	logging.BindFlags(flag.CommandLine)
	flag.StringVar(&opts.PodName, "pod-name", "manager", "The name under which this replica holds the lease.")
	epoch := flag.Int64("epoch", time.Now().UnixNano(), "When the fast clock agreed with the real one, in Unix nanoseconds.")
	speed := flag.Int64("speed", 1, "How many times faster than the real one the clock runs.")
	flag.Parse()
	if *speed < 1 {
		return fmt.Errorf("--speed is %d; it must be at least 1", *speed)
	}

	logger := zap.New(zap.UseFlagOptions(&logging))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	fast := fastClock{epoch: time.Unix(0, *epoch), speed: time.Duration(*speed)}
	opts.Cloud.Clock, opts.Controller.NewQueue = fast, fast.newQueue
	opts.Manager.LeaseDuration, opts.Manager.RenewDeadline, opts.Manager.RetryPeriod = new(leaseDuration), new(renewDeadline), new(retryPeriod)
	opts.Providers = all.Factories
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	return controllers.Run(ctrl.SetupSignalHandler(), config, opts)
}
