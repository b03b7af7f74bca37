package manifest

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// split decodes the outer layer of an object into parts that stay JSON. It accepts what Kubernetes' decoder does, and is
// several times as fast.
func split[Parts any](object []byte, parts *Parts) error {
	return json.Unmarshal(object, parts, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsonv1.MergeWithLegacySemantics(true))
}
