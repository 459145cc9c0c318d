package model

// A Diagram is one drawing. Exactly one of its shapes is set.
type Diagram struct {
	Title string `json:"title"`
	// Note says how to read it, and what it leaves out.
	Note     string    `json:"note,omitempty"`
	States   *States   `json:"states,omitempty"`
	Sequence *Sequence `json:"sequence,omitempty"`
	Timeline *Timeline `json:"timeline,omitempty"`
	Graph    *Graph    `json:"graph,omitempty"`
	Strips   *Strips   `json:"strips,omitempty"`
}

// A StateName is a state of a goroutine or a P, as evidence.State spells it.
type StateName string

// States is the transitions that a trace shows.
type States struct {
	States []State      `json:"states"`
	Edges  []Transition `json:"edges"`
}

// A State is a node. Open is the time in it that had not ended with the trace.
type State struct {
	Name StateName `json:"name"`
	Open Seconds   `json:"open_seconds"`
}

// A Transition is an edge. Seconds is the time in From before it was taken.
type Transition struct {
	From    StateName `json:"from"`
	To      StateName `json:"to"`
	Count   int64     `json:"count"`
	Seconds Seconds   `json:"seconds"`
	// Before is the count that a comparison sets Count against, and Changed marks a significant difference.
	Before  *int64 `json:"before,omitempty"`
	Changed bool   `json:"changed,omitempty"`
}

// A Sequence is messages between actors, in order.
type Sequence struct {
	Actors   []string  `json:"actors"`
	Messages []Message `json:"messages"`
}

// A Message goes between two positions in Actors. From one to itself, it is a note.
type Message struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Text string `json:"text"`
}

// A Timeline is lanes over one axis, in seconds from the start of the trace.
type Timeline struct {
	Start Seconds `json:"start_seconds"`
	End   Seconds `json:"end_seconds"`
	Lanes []Lane  `json:"lanes"`
}

// A Lane is one goroutine or thread.
type Lane struct {
	Name string `json:"name"`
	Bars []Bar  `json:"bars"`
}

// A Bar is a stretch of a lane. Open says that it had not ended.
type Bar struct {
	Start Seconds   `json:"start_seconds"`
	End   Seconds   `json:"end_seconds"`
	State StateName `json:"state"`
	Text  string    `json:"text"`
	Open  bool      `json:"open"`
}

// A Graph is a chain of who waits for what. Each node but the first is reached from the one before.
type Graph struct {
	Nodes []Node `json:"nodes"`
	// Back, if set, is an edge from the last node to the node at BackTo, which closes a cycle.
	Back   *Link `json:"back,omitempty"`
	BackTo int   `json:"back_to,omitempty"`
}

// A Node is some goroutines, or something that they wait for.
type Node struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	// Resource marks a lock, a channel, a file or the like.
	Resource bool `json:"resource"`
	Culprit  bool `json:"culprit"`
	// Via is the edge from the node before.
	Via Link `json:"via,omitzero"`
}

// A Link is an edge of a Graph.
type Link struct {
	Text  string `json:"text"`
	Basis Basis  `json:"basis"`
}
