//go:build chaos

package chaos

import (
	"math/rand/v2"
	"time"
)

type faultKind string

// What can happen to a cloud call.
const (
	// callFails answers with a 5xx, and callFailsLate does so after the cloud has done the work.
	callFails     faultKind = "fail"
	callFailsLate faultKind = "fail-after-work"
	callThrottled faultKind = "throttle"
	// callHangs is silent and then cuts the connection. callDelayed is silent and then arrives, even if its sender has died.
	callHangs   faultKind = "hang"
	callDelayed faultKind = "delay"
	replyLost   faultKind = "lost-reply"
	// buildFails has the cloud accept a create call, and fail to build the machine.
	buildFails faultKind = "failed-build"
	// killedInCall kills the leader between the cloud's work and its reply.
	killedInCall faultKind = "kill-in-call"
)

// What can happen to a process.
const (
	leaderKilled  faultKind = "kill-leader"
	standbyKilled faultKind = "kill-standby"
	handover      faultKind = "handover"
	apiRestarted  faultKind = "api-restart"
)

// callClass is what a call does to its cloud. A create call is a write too.
type callClass int

const (
	read callClass = iota
	write
	createCall
)

// callFault waits for a call of its class, after letting some pass.
type callFault struct {
	kind faultKind
	pass int
	// length is that of a silence or a Retry-After, on the fast clock.
	length time.Duration
	// variant picks among the forms of a fault.
	variant int
}

// callPlan is one cloud's faults. Each class has a queue of its own, or the many reads would use up all of them.
type callPlan map[callClass][]callFault

type processFault struct {
	kind faultKind
	// after is the real time since the last one was over.
	after time.Duration
}

// longestSilence is the providers' timeout of a call. That runs on the real clock, so the proxy cuts the call in its place.
const longestSilence = 30 * time.Second

func pick[T any](rng *rand.Rand, items ...T) T { return items[rng.IntN(len(items))] }

func between(rng *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(rng.Int64N(int64(most-least)))
}

// plan distributes n faults. One in twelve is for a process, since each of those stops all work for seconds.
func plan(rng *rand.Rand, n int, clouds []cloud) (processes []processFault, calls []callPlan) {
	kinds := []faultKind{leaderKilled, apiRestarted, handover, standbyKilled}
	for i := range n / 12 {
		processes = append(processes, processFault{kinds[i%len(kinds)], between(rng, time.Second, 3*time.Second)})
	}
	rng.Shuffle(len(processes), func(i, j int) { processes[i], processes[j] = processes[j], processes[i] })
	for range clouds {
		calls = append(calls, callPlan{})
	}
	first := rng.IntN(len(clouds))
	for i := range n - len(processes) {
		at := (first + i) % len(clouds)
		f := callFault{
			kind: pick(rng, callFails, callFailsLate, callThrottled, callHangs, callDelayed, replyLost), pass: rng.IntN(3),
			length: between(rng, 2*time.Second, longestSilence), variant: rng.IntN(6),
		}
		class := pick(rng, read, read, read, write, write, createCall)
		switch _, fails := clouds[at].(buildFailer); {
		case i%22 == 0:
			class, f.kind = pick(rng, write, createCall), killedInCall
		case class == createCall && fails && rng.IntN(3) == 0:
			f.kind = buildFails
		case class == read:
			f.pass = rng.IntN(25)
		}
		calls[at][class] = append(calls[at][class], f)
	}
	return processes, calls
}
