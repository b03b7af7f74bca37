// Package policies embeds the built-in rules, profiles, default settings and schemas.
package policies

import "embed"

// FS holds this folder's data: rules/ID, common, profiles/NAME.yaml, schemas and settings.yaml.
//
//go:embed rules common profiles schemas settings.yaml
var FS embed.FS
