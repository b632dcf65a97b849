package run

import "slices"

// HoldsSealed implements stored.Sealable.
func (h *Header) HoldsSealed() bool {
	return h.Input.isSealed() || h.Output.isSealed() || h.Error.isSealed()
}

// HoldsSealed implements stored.Sealable.
func (m *Message) HoldsSealed() bool {
	return m != nil && (m.Payload.isSealed() || m.Failure.isSealed())
}

// HoldsSealed implements stored.Sealable.
func (b *Batch) HoldsSealed() bool {
	for i := range b.Records {
		record := &b.Records[i]
		failures := record.failures()
		if record.Result.isSealed() || record.Message.HoldsSealed() || slices.ContainsFunc(failures[:], (*Failure).isSealed) {
			return true
		}
	}
	return false
}

// HoldsSealed implements stored.Sealable.
func (c *cached) HoldsSealed() bool { return c.Result.isSealed() }

func (p Payload) isSealed() bool { return p.SealedBytes > 0 }

func (f *Failure) isSealed() bool { return f != nil && (f.Sealed != nil || f.SealedInVerdict) }
