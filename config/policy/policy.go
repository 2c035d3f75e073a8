// Package policy holds the admission policies, for the manager to apply.
package policy

import _ "embed" // For the directives below.

// DeletionProtection refuses to delete a protected ManagedNode or set. It is YAML.
//
//go:embed deletion_protection.yaml
var DeletionProtection string

// KeepCRDs refuses to delete the CRDs while ManagedNodes exist. It is YAML.
//
//go:embed keep_crds.yaml
var KeepCRDs string
