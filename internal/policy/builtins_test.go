package policy_test

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/csrgate/csrgate/internal/policy"
)

// costlyCall is an expression on a requester's text x, and a text of size n that makes it costly.
type costlyCall struct {
	expression string
	text       func(n int) string
}

func repeated(start, part, end string) func(int) string {
	return func(n int) string { return start + strings.Repeat(part, n) + end }
}

func nested(start, open, middle, closing string) func(int) string {
	return func(n int) string { return start + strings.Repeat(open, n) + middle + strings.Repeat(closing, n) }
}

// numbered repeats a part, in which %[1]d counts up and %[2]d is one more.
func numbered(start, part, end string) func(int) string {
	return func(n int) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, part, i, i+1)
		}
		return start + text.String() + strings.ReplaceAll(end, "LAST", fmt.Sprint(n))
	}
}

func counted(format string) func(int) string {
	return func(n int) string { return fmt.Sprintf(format, n) }
}

func costlyCalls() map[string]costlyCall {
	const layers = `"a%[1]d":["a%[2]d","b%[2]d"],"b%[1]d":["a%[2]d","b%[2]d"],`
	const schema = `"type Query { a: Query b: Int }"`
	aliases := func(n int) string { return "[&a " + strings.Repeat("a", 8*n) + strings.Repeat(",*a", n) + "]" }
	return map[string]costlyCall{
		"YAML aliases of a text":     {"yaml.unmarshal(x)", aliases},
		"YAML that is only checked":  {"yaml.is_valid(x)", aliases},
		"YAML aliases that double":   {"yaml.unmarshal(x)", numbered("[&a0 [a],", "&a%[2]d [*a%[1]d,*a%[1]d],", "]")},
		"YAML aliases far down":      {"yaml.unmarshal(x)", func(n int) string { return nested("", "[", aliases(n), "]")(200) }},
		"many YAML maps":             {"yaml.unmarshal(x)", repeated("[", "{a},", "]")},
		"one YAML key many times":    {"yaml.unmarshal(x)", repeated("{", "[],", "}")},
		"one YAML alias as each key": {"yaml.unmarshal(x)", repeated("{&a a,", "*a ,", "}")},
		"many JSON objects":          {"json.unmarshal(x)", repeated("[", "{},", "{}]")},
		"indented JSON":              {`json.marshal_with_options(json.unmarshal(x), {"indent": "        "})`, nested("", "[", "", "]")},
		"a long indent":              {`json.marshal_with_options(split(x, ""), {"indent": x})`, repeated("", " ", "")},
		"indented YAML":              {"yaml.marshal(json.unmarshal(x))", nested("", `{"a":`, "1", "}")},
		"a long YAML list":           {`yaml.marshal(split(x, ""))`, repeated("", "a", "")},
		"a shared text":              {`json.marshal([x | some _ in split(x, ",")])`, repeated("", "<<<<<<<,", "")},
		"a patch that doubles": {`json.marshal(json.patch({"a": {}}, json.unmarshal(x)))`,
			numbered("[", `{"op":"copy","from":"/a","path":"/a/%[2]d"},`, `{"op":"add","path":"/b","value":1}]`)},
		"a long path":                    {"json.remove({}, [x])", repeated("", "a/", "a")},
		"a long separator":               {`concat(x, split(x, ""))`, repeated("", "a", "")},
		"a long replacement":             {`replace(x, "", x)`, repeated("", "a", "")},
		"long replacements":              {`strings.replace_n({"a": x}, x)`, repeated("", "a", "")},
		"wide verbs":                     {`sprintf(x, split(x, "%"))`, repeated("", "%900000s", "")},
		"one argument often":             {"sprintf(x, [x])", repeated("", "%[1]q", "")},
		"a template's loop":              {"strings.render_template(x, {})", counted("{{range %d000}}aaaaaaaa{{end}}")},
		"a template's actions":           {`strings.render_template(x, {"a": x})`, repeated("", "{{.a}}", "")},
		"a regex's repeats":              {`regex.match(x, "a")`, repeated("", "[ab]{1000}", "")},
		"a regex's classes":              {`regex.match(x, "a")`, repeated("^", `\pL`, "$")},
		"a repeated class":               {`regex.match(x, "a")`, repeated("^", `\pL{100}`, "$")},
		"a regex's groups":               {`regex.find_all_string_submatch_n(x, x, -1)`, repeated("", "(a?)", "")},
		"a regex on itself":              {`regex.match(x, x)`, repeated("", ".?", "b")},
		"a regex's expansion":            {`regex.replace(x, ".*", x)`, repeated("", "$0", "")},
		"a regex template":               {`regex.template_match(x, "a", "<", ">")`, repeated("", "<[ab]{1000}>", "")},
		"a glob's stars":                 {`glob.match(x, [], replace(x, "*", "a"))`, repeated("", "*a", "?b?")},
		"a glob's double stars":          {`glob.match(x, [], replace(x, "*", "a."))`, repeated("", "**a*.", "?b?")},
		"stars in a glob's choices":      {`glob.match(x, [], replace(x, "*", "aaaa"))`, repeated("", "{*a}", "?b?")},
		"stars between a glob's choices": {`glob.match(x, [], replace(x, "*", "aaaa"))`, repeated("", "*{a}", "?b?")},
		"a long text for a glob":         {`glob.match("*a*a**a*?b?", [], x)`, repeated("", "aa.", "")},
		"a glob's choices":               {`glob.match(x, [], replace(x, "{a,aa}", "aa"))`, repeated("", "{a,aa}", "?b?")},
		"two globs":                      {`regex.globs_match(concat("", [x, "b"]), concat("", [x, "c"]))`, repeated("", ".*a", "")},
		"a range":                        {"numbers.range(1, to_number(x))", counted("%d")},
		"a shift":                        {"bits.lsh(1, to_number(x))", counted("%d")},
		"an exponent":                    {"json.unmarshal(x) + 1", counted("1e%d")},
		"a unit's exponent":              {"units.parse(x)", counted("1e%dKi")},
		"a product":                      {"product(json.unmarshal(x))", repeated("[", "1e300,", "1]")},
		"a wide CIDR":                    {"net.cidr_expand(x)", func(n int) string { return fmt.Sprintf("fd00::/0%d", 128-bits.Len(uint(n))) }},
		"pairs of CIDRs":                 {`net.cidr_contains_matches(split(x, ","), split(replace(x, "1:", "2:"), ","))`, repeated("", "1::/16,", "1::/16")},
		"a graph's vertices":             {`graph.reachable(json.unmarshal(x), ["a0"])`, numbered("{", layers, `"z":[]}`)},
		"a graph's paths":                {`graph.reachable_paths(json.unmarshal(x), ["a0"])`, numbered("{", layers, `"z":[]}`)},
		"a Rego module":                  {`rego.parse_module("a", x)`, repeated("package a\nb := ", "1+", "1")},
		"a nested Rego module":           {`rego.parse_module("a", x)`, nested("package a\nb := ", "{", "1", "}")},
		"a GraphQL query":                {"graphql.parse_query(x)", repeated("{", "a ", "}")},
		"GraphQL fields":                 {"graphql.parse(x, " + schema + ")", repeated("{", "b ", "}")},
		"GraphQL fragments": {"graphql.parse(x, " + schema + ")",
			numbered("{...f0}", "fragment f%[1]d on Query{...f%[2]d ...f%[2]d}", "fragment fLAST on Query{b}")},
		"many URL parameters": {"urlquery.decode_object(x)", numbered("", "%[2]d&", "")},
	}
}

// evaluateOn runs a rule on the text, and returns how much it allocated.
func evaluateOn(t *testing.T, p *policy.Policy, id, text string) (allocated uint64, results []policy.Result) {
	input := ast.NewTerm(ast.MustInterfaceToValue(map[string]any{"name": id, "annotations": map[string]any{"x": text}}))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	results = denials(t, p, "example.com/"+id, input)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, slices.DeleteFunc(results, func(r policy.Result) bool { return r.Rule.ID != id })
}

// ruleOn returns a rule that denies, for a signer of its own, if the expression on x is defined.
func ruleOn(id, expression string) policy.File {
	const format = "# METADATA\n# custom: {signers: [example.com/%s]}\npackage csrgate.rules.%[1]s\ndeny contains \"ran\" if { x := input.annotations.x; _ = %s }"
	return policy.File{Name: id + ".rego", Text: fmt.Sprintf(format, id, expression)}
}

func TestNoBuiltInFunctionOutgrowsTheMemoryLimit(t *testing.T) {
	calls := costlyCalls()
	names := slices.Sorted(maps.Keys(calls))
	var files policy.Files
	for i, name := range names {
		files = append(files, ruleOn(fmt.Sprint("r", i), calls[name].expression))
	}
	p := load(t, files)
	for i, name := range names {
		t.Run(name, func(t *testing.T) {
			// The text grows until the call is refused. Every call before that must have stayed within the limit.
			for n := 1; n < 1<<24; n += max(1, n/2) {
				allocated, results := evaluateOn(t, p, fmt.Sprint("r", i), calls[name].text(n))
				if allocated > policy.MaxEvaluationBytes {
					t.Fatalf("at size %d it allocated %d MiB", n, allocated>>20)
				}
				if len(results) == 1 && errors.Is(results[0].Err, policy.ErrOverLimit) {
					return
				}
			}
			t.Error("it was never refused")
		})
	}
}

func TestCallsThatEachFitCannotOutgrowTheLimitTogether(t *testing.T) {
	p := load(t, policy.Files{ruleOn("mine", "["+strings.Repeat(`replace(x, "", x), `, 100)+"]")})
	runtime.GC()
	if _, results := evaluateOn(t, p, "mine", strings.Repeat("a", 1500)); len(results) != 1 || !errors.Is(results[0].Err, policy.ErrOverLimit) {
		t.Errorf("a hundred results of 2 MiB give %+v", results)
	}
}

func TestOrdinaryCallsAreNotRefused(t *testing.T) {
	var manifest, hosts strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&manifest, "key%d: [one, two]\n", i)
		fmt.Fprintf(&hosts, `|host-%d\.example\.com`, i)
	}
	for _, c := range []struct{ expression, text string }{
		{"yaml.unmarshal(x)", manifest.String()},
		{"yaml.unmarshal(x)", "a: &a {b: '*'}\nc: {<<: *a}"},
		{"yaml.is_valid(x)", "a: *missing"},
		{"yaml.marshal(yaml.unmarshal(x))", manifest.String()},
		{"json.unmarshal(json.marshal(yaml.unmarshal(x)))", manifest.String()},
		{"json.unmarshal(x)", `"` + strings.Repeat("a", 256<<10) + `"`},
		{`json.patch({"a": x}, [{"op": "copy", "from": "/a", "path": "/b"}])`, "a"},
		{`regex.match(x, "host-1.example.com")`, "^(" + hosts.String() + ")$"},
		{`regex.match("^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\.){1,10}$", x)`, strings.Repeat("a.", 126)},
		{`regex.match("^[a-z]+$", x)`, strings.Repeat("a", 256<<10)},
		{`regex.template_match("urn:{[a-z]{1,63}}", x, "{", "}")`, "urn:a"},
		{`regex.globs_match("a.*b", x)`, "a[a-z]+b"},
		{`glob.match("*.{a,b}.example.com", [], x)`, "c.a.example.com"},
		{`glob.match("{*.a.example.com,*.b.example.com}", [], x)`, strings.Repeat("a", 253)},
		{`sprintf("%5.2f %q 2027", [1.5, x])`, strings.Repeat("a", 256<<10)},
		{`strings.render_template("{{range .a}}{{.}}{{end}}", {"a": [x]})`, "a"},
		{`strings.render_template(data.settings.custom.template, {"a": [x]})`, "a"},
		{`strings.render_template(x, {"a": 1})`, "{{ .a }}"},
		{"numbers.range(1, to_number(x))", "200000"},
		{"json.unmarshal(x)", "[" + strings.Repeat("1,", 30_000) + "1]"},
		{"yaml.unmarshal(x)", "[" + strings.Repeat("a,", 10_000) + "]"},
		{"json.unmarshal(x) + 1", "1" + strings.Repeat("0", 10_000)},
		{`rego.parse_module("a", x)`, "package a\n" + strings.Repeat("a := 1234\n", 89)},
		{"net.cidr_expand(x)", "10.0.0.0/16"},
		{"units.parse_bytes(x)", "10Ei"},
		{`graph.reachable({"a": [x], "b": ["a"]}, ["a"])`, "b"},
		{`graphql.is_valid(x, "type Query { a: Int }")`, "{a}"},
	} {
		t.Run(c.expression, func(t *testing.T) {
			p := load(t, policy.Files{ruleOn("mine", c.expression), {Name: policy.SettingsFile, Text: "custom: {template: '{{range .a}}{{.}}{{end}}'}"}})
			if _, results := evaluateOn(t, p, "mine", c.text); len(results) != 1 || results[0].Err != nil {
				t.Errorf("got %+v", results)
			}
		})
	}
}
