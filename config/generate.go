// Package config holds manifests rendered from the chart, and sample policies.
package config

//go:generate sh -c "./render.sh > manifests.yaml"
