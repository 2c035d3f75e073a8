package bizfly

// Quirks are the behaviors that only a live account could settle. The zero value is the likelier reading of each.
type Quirks struct {
	// Expiry is how a login says when its token ends.
	Expiry Expiry
	// LoginOmitsProject leaves the project out of a login's reply.
	LoginOmitsProject bool
	// IgnoresProject accepts any X-Project-ID, and any project_id in a login.
	IgnoresProject bool

	// Errors is the form of error bodies.
	Errors ErrorForm
	// EchoesRequests quotes the request's body in an error's message.
	EchoesRequests bool
	// RejectStatus answers a create call that names something unknown. Default: 400.
	RejectStatus int
	// RejectsLate accepts such a create call, and fails its task.
	RejectsLate bool
	// SellsOutAtOnce answers a create call for what is sold out with 409. Otherwise its task fails.
	SellsOutAtOnce bool
	// TaskFailure is how a failed task reads.
	TaskFailure TaskFailure
	// RollsBackVolume has a failed task remove the root volume that it made.
	RollsBackVolume bool

	// ExactNameFilter matches ?name= exactly. Otherwise any name that contains it matches.
	ExactNameFilter bool
	// OldBodies leaves out the fields that older replies lack.
	OldBodies bool
	// ReversesNICs gives the guest its LAN interfaces last first.
	ReversesNICs bool
	// FirewallsReachLAN applies a create call's firewalls to its ports. Otherwise they guard only the WAN interface.
	FirewallsReachLAN bool
	// NoDefaultFirewall makes ports without a security group.
	NoDefaultFirewall bool
	// AllowsDuplicateIP makes a port with an address that is taken.
	AllowsDuplicateIP bool

	// ActsWhileBusy accepts a delete or resize of a server that is busy or locked.
	ActsWhileBusy bool
	// PortsGoWithServer removes the ports that were made beforehand with their server.
	PortsGoWithServer bool
	// RootDiskSurvives keeps a root disk that the delete has listed.
	RootDiskSurvives bool
	// VolumeStatusLags keeps the old status of a volume while it is attached or detached.
	VolumeStatusLags bool
}

// Contrary returns the quirks that differ from the zero value in all but LoginOmitsProject, which needs a group with a projectID.
func Contrary() Quirks {
	return Quirks{
		Expiry: ExpiresAt, IgnoresProject: true,
		Errors: BareString, EchoesRequests: true, RejectStatus: 404, RejectsLate: true, SellsOutAtOnce: true,
		TaskFailure: StringResult, RollsBackVolume: true,
		ExactNameFilter: true, OldBodies: true, ReversesNICs: true, FirewallsReachLAN: true, NoDefaultFirewall: true, AllowsDuplicateIP: true,
		ActsWhileBusy: true, PortsGoWithServer: true, RootDiskSurvives: true, VolumeStatusLags: true,
	}
}

// SetQuirks replaces the quirks.
func (s *Server) SetQuirks(q Quirks) { s.locked(func() { s.quirks = q }) }

// Expiry is the key of a token's end.
type Expiry int

// The keys.
const (
	ExpireAt Expiry = iota
	ExpiresAt
	NoExpiry
)

// ErrorForm is the form of an error's body.
type ErrorForm int

// The forms.
const (
	MessageObject ErrorForm = iota
	BareString
	HTML
	EmptyBody
)

// TaskFailure is the form of a failed task.
type TaskFailure int

// The forms.
const (
	SuccessFalse TaskFailure = iota
	StringResult
	NullResult
	// TaskNotFound answers 404.
	TaskNotFound
)
