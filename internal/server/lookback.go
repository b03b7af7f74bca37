package server

// lookBack returns the leader's duties towards CSRs that others approve.
func (r *replica) lookBack() []duty { return nil }
