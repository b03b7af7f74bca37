package properties

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/csrgate/csrgate/internal/policy"
	"github.com/csrgate/csrgate/internal/policy/document"
	"github.com/csrgate/csrgate/test/must"
)

// The policy skips definitions by OPA's index, gives each only the fields that it reads, and shares a cache between them.
// These rules have the shapes that could go wrong.
func trickyRules() (files policy.Files) {
	for name, body := range map[string]string{
		"on_input":        `deny contains "a" if input.request.isCA == true`,
		"on_settings":     `deny contains "a" if data.settings.mode == "warn"`,
		"on_a_list":       `deny contains "a" if "ops" in input.approver.groups`,
		"on_a_glob":       `deny contains "a" if glob.match("example.com/*", ["/"], input.signer)`,
		"on_a_helper":     `deny contains "a" if data.csrgate.common.requester_is_the_node == true`,
		"on_an_absence":   `deny contains "a" if not input.durationSeconds`,
		"with_a_default":  "default deny := {\"a\"}\ndeny := {\"b\"} if input.request.isCA == true",
		"with_else":       `deny := {"a"} if { input.request.isCA == true } else := {"b"} if { input.node.exists == true }`,
		"with_with":       `deny contains "a" if data.csrgate.common.requester_is_the_node with input.requester.username as "system:node:a"`,
		"with_a_function": "deny contains \"a\" if lower(\"\") == input.name with lower as _name\n_name(_) := input.name",
		"on_any_field":    `deny contains key if { some key, value in input.request; value == [] }`,
		"on_a_chosen_one": `deny contains key if { some key in ["node", "admin", "durationSeconds"]; not input[key] }`,
		"on_an_alias":     `deny contains "a" if { node := input.node; not node.object }`,
		"on_the_whole":    `deny contains json.marshal(object.remove(input, ["now"]))`,
		"on_an_import":    "import input.request as asked\ndeny contains asked.commonName",
		"on_any_rule":     `deny contains message if { some message in data.lib.messages[_] }`,
		"on_a_package":    `deny contains json.marshal(data.lib.messages)`,
		"in_every":        `deny contains "a" if every usage in input.usages { not usage in input.request.keyUsages }`,
		"in_the_head":     `deny contains concat(",", [group | some group in input.approver.groups])`,
		"on_a_sibling":    "deny contains \"a\" if data.lib.usage[_].wanted == false\ndeny contains usage if data.lib.usage[usage].listed",
		"on_that_one_too": `deny contains usage if data.lib.usage[usage].unlisted`,
		"beside_a_failure": "deny contains \"a\" if _part[_].a\n_part[key].a := false if some key in [\"k\"]\n" +
			"_part[key].b := 1 / count(input.request.dnsNames) if some key in [\"k\"]",
		"twice":           "deny contains \"a\" if input.usages[_]\ndeny contains \"a\" if input.name",
		"failing_later":   "deny contains \"a\"\ndeny contains \"b\" if data.lib.fails",
		"failing":         `deny contains "a" if data.lib.fails`,
		"failing_as_well": `deny contains "a" if not data.lib.fails`,
	} {
		files = append(files, policy.File{Name: name + ".rego", Text: "package csrgate.rules." + name + "\n" + body})
	}
	return append(files,
		policy.File{Name: "lib.rego", Text: "package lib\nfails if { input.durationSeconds; to_number(input.name) }"},
		// OPA evaluates all of these whenever one of them is read.
		policy.File{Name: "usage.rego", Text: `package lib
usage[name].wanted := true if some name in input.usages
usage[name].listed := true if { some name in input.usages; input.requester.groups[0] }
usage[name].unlisted := true if { some name in input.usages; not input.node.object }`},
		policy.File{Name: "messages.rego", Text: "package lib.messages\nsigner contains input.signer\nnames contains name if some name in input.addresses.names"})
}

func TestEvaluationAgreesWithThePackageRego(t *testing.T) {
	program := must.Get(policy.Compile(trickyRules(), policy.Debug{}))
	compiler := program.NewCompiler()
	compiler.Compile(must.Get(program.Modules()))
	met := map[string]bool{}
	for seed := range uint64(worlds / 3) {
		w := newWorld(seed, 0)
		p := must.Get(program.Configure(nil, must.Get(document.Parse("world", strings.NewReader(string(must.Get(json.Marshal(w.settings))))))...))
		staged := w.stage()
		staged.Policy = p
		d := decide(t, staged)
		plan, store := p.Plan(d.Signer), must.Get(p.Data())
		for _, output := range []policy.Output{policy.Deny, policy.Approve, policy.Awaits} {
			var got, want []string
			for _, result := range plan.Evaluate(t.Context(), output, d.Input) {
				if met[result.Rule.ID] = true; result.Err != nil {
					result.Message = "an error"
				}
				got = append(got, result.Rule.ID+": "+result.Message)
			}
			for _, rule := range plan.Rules(output) {
				query := fmt.Sprintf("data.csrgate.rules.%s.%s[_]", strings.ReplaceAll(rule.ID, "-", "_"), output)
				results, err := rego.New(rego.Query(query), rego.Compiler(compiler), rego.Store(store), rego.ParsedInput(d.Input.Value()),
					rego.StrictBuiltinErrors(true)).Eval(t.Context())
				if err != nil {
					want = append(want, rule.ID+": an error")
				}
				for _, result := range results {
					want = append(want, fmt.Sprint(rule.ID, ": ", result.Expressions[0].Value))
				}
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("world %d, %s: got %q, but the package rego gives %q", seed, output, got, want)
			}
		}
	}
	for _, rule := range program.Rules() {
		if !rule.BuiltIn() && !met[rule.ID] {
			t.Errorf("no world meets %s", rule.ID)
		}
	}
}
