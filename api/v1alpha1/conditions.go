package v1alpha1

// Condition types. All kinds have Ready, Reconciling and Stalled, which follow kstatus.
// Reconciling and Stalled are present only while true, and never together.
// A Ready node is also Stalled while an edit to it is refused, or its update has failed.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
	// ConditionProvisioned says whether the machine exists.
	ConditionProvisioned = "Provisioned"
	// ConditionJoined says whether the machine has registered its Node.
	ConditionJoined = "Joined"
	// ConditionUpToDate says whether the machine matches its spec and its group.
	ConditionUpToDate = "UpToDate"
	// ConditionStopped takes the place of Ready while the machine is off as spec.powerState asks.
	ConditionStopped = "Stopped"
	// ConditionPaused is present while the node has PausedAnnotation.
	ConditionPaused = "Paused"
	// ConditionAddressConflict is present while another ManagedNode reports one of this node's addresses.
	ConditionAddressConflict = "AddressConflict"
	// ConditionNodeKeyConflict is present while something else keeps changing a label, annotation or taint that the operator sets.
	ConditionNodeKeyConflict = "NodeKeyConflict"
	// ConditionSharedHost is present while the machine is on one host with another member of its spread group.
	ConditionSharedHost = "SharedHost"
	// ConditionCertificatePending is present while the kubelet waits for a serving certificate that the operator does not approve.
	ConditionCertificatePending = "CertificatePending"
)

// Reasons for progress.
const (
	ReasonResolved          = "Resolved"
	ReasonQueued            = "Queued"
	ReasonCreating          = "Creating"
	ReasonMachineExists     = "MachineExists"
	ReasonPreparingDisks    = "PreparingDisks"
	ReasonStarting          = "Starting"
	ReasonWaitingForNode    = "WaitingForNode"
	ReasonNodeRegistered    = "NodeRegistered"
	ReasonNodeReady         = "NodeReady"
	ReasonMatchesSpec       = "MatchesSpec"
	ReasonAdopting          = "Adopting"
	ReasonUpdating          = "Updating"
	ReasonRepairing         = "Repairing"
	ReasonWaitingForTurn    = "WaitingForTurn"
	ReasonWaitingForMember  = "WaitingForMember"
	ReasonRemovingMember    = "RemovingMember"
	ReasonDraining          = "Draining"
	ReasonWaitingForVolumes = "WaitingForVolumes"
	ReasonShuttingDown      = "ShuttingDown"
	ReasonStopped           = "Stopped"
	ReasonDestroying        = "Destroying"
	ReasonCleaningUp        = "CleaningUp"
	ReasonWaitingForWindow  = "WaitingForWindow"
	ReasonWaitingForMove    = "WaitingForMove"
	ReasonMoved             = "Moved"
	ReasonScalingUp         = "ScalingUp"
	ReasonScalingDown       = "ScalingDown"
	ReasonWaitingForNodes   = "WaitingForNodes"
	ReasonNodesReady        = "NodesReady"
)

// Reasons of the Events that mark a group's rollout.
const (
	ReasonRolloutStarted = "RolloutStarted"
	ReasonRolloutHalted  = "RolloutHalted"
	ReasonRolloutResumed = "RolloutResumed"
	ReasonRolloutEnded   = "RolloutEnded"
)

// Reasons that point at a manifest or a Secret.
const (
	ReasonInvalidSpec          = "InvalidSpec"
	ReasonUndecodable          = "Undecodable"
	ReasonInvalidCredentials   = "InvalidCredentials"
	ReasonInvalidServer        = "InvalidServer"
	ReasonInvalidTemplate      = "InvalidTemplate"
	ReasonInvalidPlacement     = "InvalidPlacement"
	ReasonInvalidNetwork       = "InvalidNetwork"
	ReasonInvalidBootstrap     = "InvalidBootstrap"
	ReasonInvalidControlPlane  = "InvalidControlPlane"
	ReasonUnsupported          = "Unsupported"
	ReasonSecretNotFound       = "SecretNotFound"
	ReasonGroupNotFound        = "GroupNotFound"
	ReasonGroupNotReady        = "GroupNotReady"
	ReasonGroupInUse           = "GroupInUse"
	ReasonLimitReached         = "LimitReached"
	ReasonNameConflict         = "NameConflict"
	ReasonAddressConflict      = "AddressConflict"
	ReasonPoolExhausted        = "PoolExhausted"
	ReasonInvalidDisk          = "InvalidDisk"
	ReasonSpreadNotMet         = "SpreadNotMet"
	ReasonCannotAdopt          = "CannotAdopt"
	ReasonCannotMove           = "CannotMove"
	ReasonNothingToMove        = "NothingToMove"
	ReasonPaused               = "Paused"
	ReasonUpdateFailed         = "UpdateFailed"
	ReasonUpdatesHalted        = "UpdatesHalted"
	ReasonDiffersFromSpec      = "DiffersFromSpec"
	ReasonDeletionProtected    = "DeletionProtected"
	ReasonAgentOff             = "AgentOff"
	ReasonNodeFull             = "NodeFull"
	ReasonVersionSkew          = "VersionSkew"
	ReasonApprovalOff          = "ApprovalOff"
	ReasonDrainBlocked         = "DrainBlocked"
	ReasonOperatorCannotMove   = "OperatorCannotMove"
	ReasonCloudProviderPending = "CloudProviderPending"
)

// Reasons that point at the cloud, the machine or the Node.
const (
	ReasonCloudUnavailable    = "CloudUnavailable"
	ReasonCloudError          = "CloudError"
	ReasonUnauthorized        = "Unauthorized"
	ReasonThrottled           = "Throttled"
	ReasonOutOfCapacity       = "OutOfCapacity"
	ReasonSoldOut             = "SoldOut"
	ReasonQuotaExceeded       = "QuotaExceeded"
	ReasonBalanceTooLow       = "BalanceTooLow"
	ReasonNotFound            = "NotFound"
	ReasonOutcomeUnknown      = "OutcomeUnknown"
	ReasonAmbiguous           = "Ambiguous"
	ReasonMachineMissing      = "MachineMissing"
	ReasonMachineInaccessible = "MachineInaccessible"
	ReasonMachineFailed       = "MachineFailed"
	ReasonInterrupted         = "Interrupted"
	ReasonMachineStopped      = "MachineStopped"
	ReasonDiskMissing         = "DiskMissing"
	ReasonDiskInUse           = "DiskInUse"
	ReasonDiskNotDeleted      = "DiskNotDeleted"
	ReasonDiskDeleted         = "DiskDeleted"
	ReasonJoinFailed          = "JoinFailed"
	ReasonCertificateMismatch = "CertificateMismatch"
	ReasonJoinTimeout         = "JoinTimeout"
	ReasonNodeNotReady        = "NodeNotReady"
	ReasonNodeGone            = "NodeGone"
	ReasonEtcdUnhealthy       = "EtcdUnhealthy"
	ReasonQuorumAtRisk        = "QuorumAtRisk"
	ReasonNodeKeyConflict     = "NodeKeyConflict"
	ReasonResourcesLeft       = "ResourcesLeft"
	ReasonClusterError        = "ClusterError"
)
