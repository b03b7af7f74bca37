package policy

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
)

// OPA's own caches are trees of hash maps, built anew for each evaluation. For the few dozen documents of one decision,
// building them costs more than evaluating some of the rules.

// baseData is a topdown.BaseCache that has everything already.
type baseData struct{ root ast.Value }

func (b baseData) Get(ref ast.Ref) ast.Value {
	value, _ := b.root.Find(ref[1:])
	return value
}

func (baseData) Put(ast.Ref, ast.Value) {}

// virtualCache is a topdown.VirtualCache that is a list until it has more documents than built-in rules make.
type virtualCache struct {
	few   [fewDocuments]cachedDocument
	count int
	many  topdown.VirtualCache
}

type cachedDocument struct {
	ref   ast.Ref
	value *ast.Term
}

const fewDocuments = 24

func (c *virtualCache) overflow() topdown.VirtualCache {
	if c.many == nil {
		c.many = topdown.NewVirtualCache()
		for _, d := range c.few[:c.count] {
			c.many.Put(d.ref, d.value)
		}
	}
	return c.many
}

func (c *virtualCache) Push()           { c.overflow().Push() }
func (c *virtualCache) Pop()            { c.overflow().Pop() }
func (c *virtualCache) Keys() []ast.Ref { return c.overflow().Keys() }

func (c *virtualCache) Get(ref ast.Ref) (value *ast.Term, undefined bool) {
	if c.many != nil {
		return c.many.Get(ref)
	}
	for _, d := range slices.Backward(c.few[:c.count]) {
		if len(d.ref) == len(ref) && sameRef(d.ref, ref) {
			return d.value, d.value == nil
		}
	}
	return nil, false
}

func (c *virtualCache) Put(ref ast.Ref, value *ast.Term) {
	if c.many != nil || c.count == fewDocuments {
		c.overflow().Put(ref, value)
		return
	}
	c.few[c.count] = cachedDocument{slices.Clone(ref), value} // OPA reuses the reference's memory.
	c.count++
}

// sameRef compares from the end, where references differ.
func sameRef(a, b ast.Ref) bool {
	for i, term := range slices.Backward(a) {
		if !term.Equal(b[i]) {
			return false
		}
	}
	return true
}
