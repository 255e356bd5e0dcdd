package agent

import "github.com/drover-dev/drover/api"

// Catalog is all the models of one agent.
type Catalog []api.Model

// NewCatalog adds an agent's custom models to the ones that its driver knows.
func NewCatalog(known, custom []api.Model) Catalog {
	return append(append(Catalog{}, known...), custom...)
}
