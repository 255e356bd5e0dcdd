package cli

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/yamlfile"
)

func (a *app) reviewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "review THREAD",
		Short: "Send comments on lines of a thread's change, as one message",
		Long: `Sends comments to the agent as one message, and streams the thread like "drover
send". They come from --comment, from a YAML or JSON file, or from both:

  text: Nearly there.
  comments:
    - {path: parser.go, line: 12, endLine: 20, text: This leaks the file.}

` + waitingHelp,
		Example:           "  drover review 3fa8 -c 'parser.go:12: this leaks the file' -c 'lex.go:3-9: too clever'\n  drover review 3fa8 --file review.yaml",
		Args:              takes("THREAD"),
		ValidArgsFunction: a.completeThreads,
	}
	var waiting messageFlags
	cmd.Flags().SortFlags = false
	comments := cmd.Flags().StringArrayP("comment", "c", nil, "a comment as `PATH:LINE[-LINE]:TEXT` (repeats)")
	file := cmd.Flags().StringP("file", "f", "", "read comments from a YAML or JSON `FILE`")
	text := cmd.Flags().StringP("message", "m", "", "`TEXT` about the change as a whole")
	cmd.Flags().BoolVar(&waiting.detach, "detach", false, "print the thread's id and return at once")
	cmd.RunE = action(func(ctx context.Context, args []string) error {
		review, err := readReview(*file, *comments, *text)
		if err != nil {
			return usageError{err}
		}
		w, err := a.attach(ctx, args[0])
		if err != nil {
			return err
		}
		if _, err := a.permittedMode(ctx, w.hub, "", w.thread.Mode); err != nil {
			return err
		}
		late, cancel := sending(ctx)
		defer cancel()
		receipt, err := w.hub.Review(late, w.thread.ID, review)
		if err != nil {
			return err
		}
		w.owner, w.message = true, receipt.MessageID
		return w.conclude(ctx, &waiting)
	})
	return cmd
}

var commentFlag = regexp.MustCompile(`(?s)^(.+?):(\d{1,9})(?:-(\d{1,9}))?:\s*(.*)$`)

func readReview(file string, comments []string, text string) (review api.Review, err error) {
	if file != "" {
		data, err := yamlfile.Read(file)
		if err != nil {
			return review, err
		}
		unknown, err := yamlfile.Decode(file, data, &review)
		if err != nil {
			return review, err
		}
		if len(unknown) > 0 { // a part of the review would silently be missing
			return review, usagef("%s; nothing was sent", strings.Join(unknown, "\n"))
		}
	}
	review.Text = strings.TrimSpace(review.Text + "\n\n" + text)
	for _, comment := range comments {
		parts := commentFlag.FindStringSubmatch(comment)
		if parts == nil {
			return review, usagef("the comment %.80q is not PATH:LINE:TEXT or PATH:LINE-LINE:TEXT", comment)
		}
		line, _ := strconv.Atoi(parts[2])
		end, _ := strconv.Atoi(parts[3])
		review.Comments = append(review.Comments, api.Comment{Path: parts[1], Line: line, EndLine: end, Text: parts[4]})
	}
	for i, c := range review.Comments {
		if c.Path == "" || c.Line < 1 || c.EndLine != 0 && c.EndLine < c.Line || strings.TrimSpace(c.Text) == "" {
			return review, usagef("comment %d needs a path, a text, and lines that count up from 1", i+1)
		}
	}
	if len(review.Comments) == 0 {
		return review, usagef("a review needs a comment, from --comment or --file; `drover send` takes a plain message")
	}
	return review, nil
}
