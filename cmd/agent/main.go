// Command agent changes a running node. The operator runs it in a Job on that node.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/managednode/operator/internal/agent"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "follow":
		os.Exit(agent.FollowInPod(context.Background(), args[1]))
	case len(args) == 1 && args[0] == "work":
		if err := agent.ThisHost().Work(context.Background()); err != nil {
			fmt.Fprintln(os.Stderr, "agent:", err)
			os.Exit(1)
		}
	default:
		fmt.Fprintln(os.Stderr, "usage: agent follow STEP | agent work")
		os.Exit(2)
	}
}
