package link

// Desk is a read for a person who works beside the agents: terminals, files and folders. Exactly one field is set.
type Desk struct{}
