package initialize

import (
	"io/fs"

	"github.com/csrgate/csrgate/internal/policy"
)

// Imported returns the first files of an imported policy, which are its settings and its one rule, and that policy
// compiled. The rule is in the folder "files" of the importer's file system.
func Imported(settings []byte, importer fs.FS, ruleFile string) ([]File, *policy.Policy, error) {
	rule, err := fs.ReadFile(importer, "files/"+ruleFile)
	if err != nil {
		return nil, nil, err
	}
	p, err := policy.Load(policy.Files{{Name: ruleFile, Text: string(rule)}, {Name: policy.SettingsFile, Text: string(settings)}}, nil)
	return []File{{policy.SettingsFile, settings}, {ruleFile, rule}}, p, err
}
