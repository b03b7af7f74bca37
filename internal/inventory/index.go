package inventory

import "slices"

// index lists, under each term, the names of the objects that have it. Sorted lists make answers repeatable.
type index map[string][]string

func (x index) add(name string, terms []string) {
	for _, term := range terms {
		if i, found := slices.BinarySearch(x[term], name); !found {
			x[term] = slices.Insert(x[term], i, name)
		}
	}
}

func (x index) remove(name string, terms []string) {
	for _, term := range terms {
		if i, found := slices.BinarySearch(x[term], name); found {
			x[term] = slices.Delete(x[term], i, i+1)
		}
		if len(x[term]) == 0 {
			delete(x, term)
		}
	}
}

// owned is a set of addresses that remembers which object gave each, so that the object can take it back.
type owned struct {
	byOwner map[string][]string
	owners  index
}

func newOwned() owned { return owned{byOwner: map[string][]string{}, owners: index{}} }

// set replaces the owner's addresses, and tells whether that changed them.
func (o owned) set(owner string, addresses []string) bool {
	if slices.Equal(o.byOwner[owner], addresses) {
		return false
	}
	o.owners.remove(owner, o.byOwner[owner])
	o.owners.add(owner, addresses)
	if o.byOwner[owner] = addresses; len(addresses) == 0 {
		delete(o.byOwner, owner)
	}
	return true
}

func (o owned) has(address string) bool { return len(o.owners[address]) > 0 }
