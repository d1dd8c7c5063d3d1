package diff

import (
	"cmp"
	"slices"
	"time"

	"nodevet/probes/description"
)

// SampleSize is how many peers a node is compared with, at most.
const SampleSize = 24

// Difference is one setting in which a node departs from its peers.
type Difference struct {
	description.Key
	// Value is null if the node lacks the setting, and PeerValue if the peers do.
	Value      *string `json:"value"`
	PeerValue  *string `json:"peerValue"`
	Source     string  `json:"source,omitempty"`
	PeerSource string  `json:"peerSource,omitempty"`
	// Agree is how many peers have PeerValue, and Of for how many the setting is known.
	Agree int `json:"agree"`
	Of    int `json:"of"`
	// ChangedAt is when the node's value last changed, if its history has that.
	ChangedAt time.Time `json:"changedAt,omitzero"`
	// Minor marks what sound nodes often differ in. It does not count towards the exit status.
	Minor bool `json:"minor,omitempty"`
}

// Norm is what some peers agree on.
type Norm struct {
	peers []*Host
	// keys holds the settings that the peers agree on having.
	keys       description.Description
	agreements map[description.Key]agreement
}

type agreement struct {
	// holders agree with each other, and are over two thirds of the peers that are counted in of. Nil is no agreement.
	holders []*Host
	of      int
}

// NewNorm works out once what many nodes can then be compared with.
func NewNorm(peers []*Host) *Norm {
	n := &Norm{peers: peers, agreements: map[description.Key]agreement{}}
	if len(peers) == 0 {
		return n
	}
	// Nearly every setting is the same on all, and needs no vote.
	first, disputed := peers[0].Settings, map[description.Key]bool{}
	for _, peer := range peers[1:] {
		description.Pairs(first, peer.Settings, func(key description.Key, a, b *description.Setting) {
			if a == nil || b == nil || a.Value != b.Value {
				disputed[key] = true
			}
		})
	}
	keys := slices.DeleteFunc(slices.Clone(first), func(s description.Setting) bool { return disputed[s.Key] })
	for key := range disputed {
		if held := n.agreementOn(key); held.holders != nil && held.holders[0].Settings.Find(key) != nil {
			keys = append(keys, *held.holders[0].Settings.Find(key))
		}
	}
	n.keys = description.New(keys...)
	return n
}

func (n *Norm) agreementOn(key description.Key) agreement {
	if known, asked := n.agreements[key]; asked {
		return known
	}
	voters := slices.DeleteFunc(slices.Clone(n.peers), func(peer *Host) bool {
		return peer.Settings.Unread(key) || key.Optional() && peer.Settings.Find(key) == nil
	})
	found := agreement{of: len(voters)}
	// One of any third of the voters is among those that agree.
	for _, candidate := range voters[:min(len(voters), len(voters)/3+1)] {
		holders := slices.DeleteFunc(slices.Clone(voters), func(peer *Host) bool {
			return peer == candidate || !description.Same(key, candidate.Settings, peer.Settings)
		})
		if 3*(len(holders)+1) > 2*len(voters) {
			found.holders = append([]*Host{candidate}, holders...)
			break
		}
	}
	n.agreements[key] = found
	return found
}

// Departures lists where a host differs from the norm, the likeliest to matter first.
func (n *Norm) Departures(h *Host) []Difference {
	found := []Difference{}
	description.Pairs(h.Settings, n.keys, func(key description.Key, own, usual *description.Setting) {
		if own != nil && usual != nil && own.Value == usual.Value || key.Name == "" || key.Own() || h.Settings.Unread(key) {
			return
		}
		held := n.agreementOn(key)
		// A value that follows from names or sizes can suit one peer and not the next, so one match is enough.
		if held.holders == nil || slices.ContainsFunc(held.holders, func(peer *Host) bool { return description.Same(key, h.Settings, peer.Settings) }) {
			return
		}
		d := Difference{Key: key, Agree: len(held.holders), Of: held.of, ChangedAt: h.changedAt(key), Minor: key.Minor()}
		if own != nil {
			d.Value, d.Source = new(own.Value), own.Source
		}
		if theirs := held.holders[0].Settings.Find(key); theirs != nil {
			d.PeerValue, d.PeerSource = new(theirs.Value), theirs.Source
		}
		found = append(found, d)
	})
	slices.SortStableFunc(found, func(a, b Difference) int { return cmp.Or(b.weight()-a.weight(), b.Agree*a.Of-a.Agree*b.Of) })
	return found
}

// weight favours what the node has changed over what it has had all along.
func (d Difference) weight() int {
	const forChange = 12
	if d.ChangedAt.IsZero() || d.Minor {
		return d.Weight()
	}
	return d.Weight() + forChange
}

// doubts names the settings of a host that none of the peers can be compared in.
func (n *Norm) doubts(h *Host) (doubts []string) {
	if len(n.peers) == 1 {
		return n.peers[0].doubts()
	}
	for _, s := range n.peers[0].gaps() {
		if !h.Settings.Unread(s.Key) && n.agreementOn(s.Key).of == 0 {
			doubts = append(doubts, notCompared(s, "its peers"))
		}
	}
	return doubts
}
