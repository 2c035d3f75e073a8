// Package crd holds the generated CustomResourceDefinitions, for validation without a cluster that has them.
package crd

import _ "embed" // For the directives below.

// ManagedNode is that kind's definition, as YAML.
//
//go:embed bases/nodemanager.aldunelabs.com_managednodes.yaml
var ManagedNode string

// ManagedNodeSet is that kind's definition, as YAML.
//
//go:embed bases/nodemanager.aldunelabs.com_managednodesets.yaml
var ManagedNodeSet string

// NodeGroup is that kind's definition, as YAML.
//
//go:embed bases/nodemanager.aldunelabs.com_nodegroups.yaml
var NodeGroup string
