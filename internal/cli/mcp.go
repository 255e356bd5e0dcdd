package cli

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) mcpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve Drover's tools over stdio, so an outside agent can delegate",
		Long: `Speaks MCP on stdin and stdout. The tasks that the agent delegates run in the
current folder, under one thread that "drover ls" shows.`,
		Example: "  claude mcp add drover -- drover mcp",
		Args:    takes(),
	}
	url := cmd.Flags().String("url", "", "bridge to this MCP address of a runner instead")
	tokenFile := cmd.Flags().String("token-file", "", "the file that holds the token for --url")
	cmd.Flag("url").Hidden, cmd.Flag("token-file").Hidden = true, true
	cmd.MarkFlagsRequiredTogether("url", "token-file")
	cmd.RunE = action(func(ctx context.Context, _ []string) (err error) {
		var post poster
		if *url != "" {
			post, err = toRunner(*url, *tokenFile)
		} else {
			post, err = a.toHub(ctx)
		}
		if err != nil {
			return err
		}
		if err := relay(ctx, a.in, a.out, post); ctx.Err() == nil {
			return err
		}
		return nil
	})
	return cmd
}

func (a *app) toHub(ctx context.Context) (poster, error) {
	if a.caller != "" { // tasks made this way would escape the calling thread's mode and budget
		return nil, fmt.Errorf("this agent runs inside Drover, which already gives it these tools as the MCP server %q", "drover")
	}
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	hub, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	caller := rand.Text()
	return func(ctx context.Context, header http.Header, message []byte) ([]byte, error) {
		if a.remote.URL == "" { // the agent outlives a `drover down`, and each new call needs the hub anew
			if _, err := a.ensureHub(ctx); err != nil {
				return nil, err
			}
		}
		return hub.MCP(ctx, cwd, caller, header, message)
	}, nil
}

// toRunner needs no retry: the runner waits for the hub, and lives as long as its agents.
func toRunner(url, tokenFile string) (poster, error) {
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, header http.Header, message []byte) ([]byte, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(message))
		if err != nil {
			return nil, err
		}
		request.Header = header
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if response.StatusCode >= http.StatusMultipleChoices {
			return nil, fmt.Errorf("the runner answered %s: %.300s", response.Status, bytes.TrimSpace(body))
		}
		return body, err
	}, nil
}
