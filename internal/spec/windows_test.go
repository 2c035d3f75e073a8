package spec

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/managednode/operator/api/v1alpha1"
	"github.com/managednode/operator/providers"
)

func windowsOf(g Gomega, text string) (Windows, error) {
	group := &v1alpha1.NodeGroup{}
	g.Expect(yaml.UnmarshalStrict([]byte("["+text+"]"), &group.Spec.Rollout.Windows)).To(Succeed())
	return ParseWindows(group)
}

func TestWindows(t *testing.T) {
	const (
		saturday = `{schedule: "0 22 * * 6", duration: 4h, timeZone: Europe/Paris}`
		// In 2027, Paris skips 02:30 on March 28 and has it twice on October 31. New York does so on March 14 and November 7.
		paris   = `{schedule: "30 2 * * *", duration: 20m, timeZone: Europe/Paris}`
		newYork = `{schedule: "30 2 * * *", duration: 20m, timeZone: America/New_York}`
	)
	for _, c := range []struct {
		name, windows, now string
		open               bool
		until              string
	}{
		{"a second early", saturday, "2027-01-02T20:59:59Z", false, "2027-01-02T21:00:00Z"},
		{"at its start", saturday, "2027-01-02T21:00:00Z", true, "2027-01-03T01:00:00Z"},
		{"past midnight", saturday, "2027-01-03T00:59:59Z", true, "2027-01-03T01:00:00Z"},
		{"at its end", saturday, "2027-01-03T01:00:00Z", false, "2027-01-09T21:00:00Z"},
		{"in summer", saturday, "2027-07-01T00:00:00Z", false, "2027-07-03T20:00:00Z"},
		{"the week in which summer begins", saturday, "2027-03-28T01:00:00Z", false, "2027-04-03T20:00:00Z"},
		{"a duration is elapsed time", `{schedule: "0 22 * * 6", duration: 8h, timeZone: Europe/Paris}`, "2027-10-31T03:30:00Z", true, "2027-10-31T04:00:00Z"},
		{"a skipped start comes an hour later", paris, "2027-03-27T12:00:00Z", false, "2027-03-28T01:30:00Z"},
		{"also west of Greenwich", newYork, "2027-03-13T12:00:00Z", false, "2027-03-14T07:30:00Z"},
		{"and is open then", newYork, "2027-03-14T07:40:00Z", true, "2027-03-14T07:50:00Z"},
		{"a repeated start counts the first time", paris, "2027-10-30T12:00:00Z", false, "2027-10-31T00:30:00Z"},
		{"and not the second", paris, "2027-10-31T01:35:00Z", false, "2027-11-01T01:30:00Z"},
		{"nor in New York", `{schedule: "30 1 * * *", duration: 20m, timeZone: America/New_York}`, "2027-11-07T06:35:00Z", false, "2027-11-08T06:30:00Z"},
		{"a shift of half an hour", `{schedule: "15 2 * * *", duration: 5m, timeZone: Australia/Lord_Howe}`, "2027-10-02T00:00:00Z", false, "2027-10-02T15:45:00Z"},
		{"a zone whose Monday is Sunday in UTC", `{schedule: "0 1 * * MON", duration: 1h, timeZone: Asia/Kathmandu}`, "2027-01-01T00:00:00Z", false, "2027-01-03T19:15:00Z"},
		{"UTC by default", `{schedule: " @daily ", duration: 1h}`, "2027-01-01T05:00:00+05:00", true, "2027-01-01T01:00:00Z"},
		{"a leap day", `{schedule: "0 0 29 2 *", duration: 1h}`, "2028-03-01T00:00:00Z", false, "2032-02-29T00:00:00Z"},
		{"the nearer of two", saturday + `, {schedule: "0 12 * * *", duration: 1h}`, "2027-01-02T00:00:00Z", false, "2027-01-02T12:00:00Z"},
		{"one of two is open", `{schedule: "0 12 * * *", duration: 1h}, ` + saturday, "2027-01-02T22:00:00Z", true, "2027-01-03T01:00:00Z"},
		{"none", "", "2027-01-02T22:00:00Z", true, "0001-01-01T00:00:00Z"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			windows, err := windowsOf(g, c.windows)
			g.Expect(err).NotTo(HaveOccurred())
			now, err := time.Parse(time.RFC3339, c.now)
			g.Expect(err).NotTo(HaveOccurred())
			open, until := windows.At(now)
			g.Expect(until.UTC().Format(time.RFC3339)).To(Equal(c.until))
			g.Expect(open).To(Equal(c.open))
		})
	}
}

func TestEachMistakeInTheWindowsIsNamed(t *testing.T) {
	g := NewWithT(t)
	_, err := windowsOf(g, `{schedule: "0 25 * * *", duration: 1h, timeZone: Europe/Pariss}, {schedule: "0 0 30 2 *", duration: 1h, timeZone: Local}`)
	g.Expect(providers.Split(err)).To(HaveExactElements(
		MatchError(ContainSubstring("[0].timeZone")), MatchError(ContainSubstring("[0].schedule")), MatchError(ContainSubstring("[1].timeZone")), MatchError(ContainSubstring("does not exist"))))
}
