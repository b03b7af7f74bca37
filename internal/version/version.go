// Package version names this release.
package version

// Version equals the chart's appVersion.
const Version = "0.1.0"
