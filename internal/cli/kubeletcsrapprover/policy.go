package kubeletcsrapprover

import (
	"context"
	"embed"

	"github.com/csrgate/csrgate/internal/cli/initialize"
)

const ruleFile = "kubelet_csr_approver.rego"

//go:embed files
var files embed.FS

// Files returns a policy that approves nothing unattended that the original would not, with cases that pass.
func (c *Config) Files(ctx context.Context) ([]initialize.File, error) {
	written, p, err := initialize.Imported(c.Settings(), files, ruleFile)
	if err != nil {
		return nil, err
	}
	return append(written, initialize.File{Name: casesFile, Content: c.cases(ctx, p)}), nil
}

// Ranges returns the prefixes as text, or none if they cover every IP.
func (c *Config) Ranges() (ranges []string) {
	for _, prefix := range c.Prefixes {
		ranges = append(ranges, prefix.String())
	}
	return ranges
}

// SkipsNodeName tells whether a DNS name need not start with the node's name. The original's bypass is kept only where
// the regex limits the names, since a node could otherwise have any name.
func (c *Config) SkipsNodeName() bool { return c.BypassHostnameCheck && !c.matchesForeignNames() }

func (c *Config) matchesForeignNames() bool {
	return c.ProviderRegex.MatchString("some-host.other.invalid")
}

// Differences says where the policy decides otherwise than the original, with the most important first.
func (c *Config) Differences() (differences []string) {
	for _, d := range []struct {
		applies bool
		text    string
	}{
		{c.Prefixes == nil && c.BypassDNSResolution, "Stricter: every request with an IP waits until you set nodes.addressRanges. " +
			"The original checked IPs against neither DNS nor any prefix, so a node could have any IP."},
		{c.Prefixes == nil && !c.BypassDNSResolution, "Stricter: a request with no DNS name waits until you set nodes.addressRanges, since nothing else vouches for its IPs."},
		{c.BypassHostnameCheck && !c.SkipsNodeName(), "Stricter: bypassHostnameCheck is not carried over. The provider regex matches names in any domain, so a node could have any name."},
		{!c.BypassDNSResolution, "Stricter: names are looked up with no search path. If your nodes ask for a bare host name, list its domain in nodes.domains."},
		{!c.BypassDNSResolution && c.OtherDNSSettings, "The original's pod has DNS settings of its own, which are not carried over. Put its name servers in nodes.dns.servers."},
		{!c.SkipsNodeName(), `Stricter: a DNS name must be the node's name, alone or followed by a domain. The original let "worker-1" have "worker-10".`},
		{true, "Stricter: the node must have a Node that reports the requested addresses. Another Node's addresses, the API server's and those of Services are refused."},
		{true, "Stricter: these refusals, and those of other built-in rules, apply to people and to every other approver too. csrgate rules lists them."},
		{true, "A request that fails a check stays Pending, where the original denied it unless skipDenyStep was set."},
		{true, "The original never approves a node's join. csrgate approves one only for a token from csrgate token create."},
	} {
		if d.applies {
			differences = append(differences, d.text)
		}
	}
	return differences
}
