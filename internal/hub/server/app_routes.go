package server

import "github.com/danielgtaylor/huma/v2"

// appRoutes is the part of the API that is there for the web app.
func (s *server) appRoutes(huma.API) {}
