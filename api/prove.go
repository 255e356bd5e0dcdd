package api

// ProofRounds is how often a thread that must prove its work is sent what its proof lacks, unless the config says otherwise.
const ProofRounds = 3

// Prove is the body of POST /threads/{id}/prove. A person's call is their approval of the commands that it runs.
type Prove struct {
	Plan   string   `json:"plan,omitempty" doc:"A path from the thread's folder, or for a person an absolute one; by default the plan of the thread's last proof, if it had one"`
	Strict bool     `json:"strict,omitempty"`
	Accept []string `json:"accept,omitempty" doc:"Ids of gaps and lost tests. They stay accepted until the agent works again or the files change"`
	Caller string   `json:"caller,omitempty" doc:"The thread whose agent asks, if it is no person. The commands are then judged in the thread's mode, and nothing can be accepted"`
}

// ProofStatus is how a thread's last proof came out.
type ProofStatus struct {
	Verdict Verdict `json:"verdict" enum:"sufficient,incomplete,refuted,tampered"`
	Line    string  `json:"line"`
	Stale   bool    `json:"stale,omitempty" doc:"The workspace has changed since"`
}

// Proven reports whether there is a proof that is sufficient and fresh.
func (p *ProofStatus) Proven() bool { return p != nil && p.Verdict == Sufficient && !p.Stale }

// ThreadProof is a thread's last proof.
type ThreadProof struct {
	Proof
	Stale bool `json:"stale" doc:"The workspace has changed since, by anyone's hand"`
}

// MaxRivals is how many threads can be compared at once.
const MaxRivals = 8

// Compare is the body of POST /compare.
type Compare struct {
	Threads []string `json:"threads" minItems:"2" maxItems:"8" doc:"Settled threads that worked from the same base"`
}

// Ranking orders attempts at one task by their evidence, best first.
type Ranking struct {
	Attempts []Attempt `json:"attempts"`
}

// Attempt is one thread's place in a ranking.
type Attempt struct {
	ThreadID string                `json:"threadId"`
	Agent    string                `json:"agent"`
	Rank     int                   `json:"rank" doc:"From 1. Equal evidence gives equal rank"`
	Proof    *ProofStatus          `json:"proof,omitempty"`
	Guarded  int                   `json:"guarded"`
	Sites    int                   `json:"sites"`
	Against  map[string]CrossCheck `json:"against" doc:"How its change does on each other thread's tests"`
}
