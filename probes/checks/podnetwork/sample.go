package podnetwork

import (
	"context"
	"slices"
	"time"

	"nodevet/probes/witness"
)

const (
	// sampleSize makes it all but certain that a sample spans the zones, and that each node is in someone's.
	sampleSize = 12
	// perRound peers are tested in turn while all answer.
	perRound = 3

	// A sample is drawn anew every two minutes. In a small cluster it is read more often, so that a new node is soon
	// in someone's. So it is after a loss, since the peer may have been replaced and its address reused.
	drawEvery, readSmallEvery, readAfterLoss = 2 * time.Minute, 25 * time.Second, 10 * time.Second
)

// sample is the peers that this node tests. It outlasts the API server.
type sample struct {
	random func() uint64
	// place is where in the list of witnesses the sample begins.
	place uint64
	peers []witness.Peer
	// err is set while no read has worked.
	err error

	drawn, tried, read time.Time
	turn               int
}

// refresh keeps to the same peers during a new failure, which has to be seen again to be believed.
func (s *sample) refresh(ctx context.Context, directory witness.Directory, now time.Time, newLoss bool) {
	pause := drawEvery
	if newLoss || len(s.peers) == 0 {
		pause = readAfterLoss
	} else if len(s.peers) < sampleSize {
		pause = readSmallEvery
	}
	if now.Sub(s.tried) < pause {
		return
	}
	if s.tried = now; !newLoss && now.Sub(s.drawn) >= drawEvery {
		s.place, s.drawn = s.random(), now
	}
	if peers, err := directory.Sample(ctx, s.place, sampleSize); err == nil {
		s.peers, s.err, s.read = peers, nil, now
	} else if s.read.IsZero() {
		s.err = err
	}
}

func (s *sample) next(all bool) []witness.Peer {
	if all || len(s.peers) <= perRound {
		return s.peers
	}
	s.turn = (s.turn + perRound) % len(s.peers)
	return slices.Concat(s.peers[s.turn:], s.peers)[:perRound]
}
