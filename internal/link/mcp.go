package link

import "strings"

// ToolHeader picks MCP's own headers from those of a request, and so leaves out its token.
func ToolHeader(header map[string][]string) map[string]string {
	picked := map[string]string{}
	for name, values := range header {
		if strings.HasPrefix(name, "Mcp-") && len(values) > 0 {
			picked[name] = values[0]
		}
	}
	return picked
}
