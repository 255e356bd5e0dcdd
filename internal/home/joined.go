package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Membership is what a home keeps whose runner works for a hub on another machine. Such a home has no hub of its own.
type Membership struct {
	Hub   string `json:"hub"`
	Name  string `json:"name"`
	Token string `json:"token"`
}

// MembershipFile is the path of the home's Membership.
func (h Home) MembershipFile() string { return h.Path("joined.json") }

// JoinedFacts is the folder of what the runner has to tell that hub, and must tell no other.
func (h Home) JoinedFacts() string { return h.Path("runner", "joined-facts") }

// Membership returns nil if the home has joined no hub.
func (h Home) Membership() (*Membership, error) {
	var m Membership
	raw, err := os.ReadFile(h.MembershipFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(raw, &m)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; delete it, and join again", h.MembershipFile(), err)
	}
	return &m, nil
}

// Join records a membership.
func (h Home) Join(m Membership) error {
	raw, err := json.Marshal(m)
	if err := errors.Join(err, h.Create(), os.RemoveAll(h.JoinedFacts())); err != nil {
		return err
	}
	return h.writeOnce(h.MembershipFile(), string(raw))
}

// Rejoin replaces the record of a membership in one step, and keeps what the runner has yet to tell its hub.
func (h Home) Rejoin(m Membership) error {
	next := h.MembershipFile() + ".new"
	raw, err := json.Marshal(m)
	if err := errors.Join(err, os.RemoveAll(next), h.writeOnce(next, string(raw))); err != nil {
		return err
	}
	return os.Rename(next, h.MembershipFile())
}
