package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-dev/drover/api"
)

func (a *app) answerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "answer REQUEST allow|always|deny|TEXT",
		Short: "Answer an approval, a question or a plan",
		Long: `Answers a request. "always" also saves an allow rule for the project. Any other
text denies an approval or a plan, and tells the agent why. A question takes your
own words or an option's number; several questions take one argument each.
"drover status" lists the open requests.`,
		Example: `  drover answer 9c41 allow
  drover answer 9c41 "use make test instead"
  drover answer 5e07 2 "in the api package"`,
		Args: func(cmd *cobra.Command, args []string) error {
			return takes("REQUEST", "an answer")(cmd, args[:min(len(args), 2)])
		},
		ValidArgsFunction: a.completeAnswer,
		RunE: action(func(ctx context.Context, args []string) error {
			if err := a.personOnly("answer a request"); err != nil {
				return err
			}
			hub, err := a.connect(ctx)
			if err != nil {
				return err
			}
			request, err := hub.Request(ctx, args[0])
			if err != nil {
				return err
			}
			answer, err := parseAnswer(request, args[1:])
			if err != nil {
				return err
			}
			receipt, err := hub.Answer(ctx, request.ID, answer)
			if err != nil {
				return err
			}
			return a.print(receipt, func() { a.out.printf("%s\n", describeAnswer(request, answer)) })
		}),
	}
}

func parseAnswer(request api.Request, words []string) (answer api.Answer, err error) {
	decision := api.Decision(strings.ToLower(strings.TrimSpace(words[0])))
	questions := request.Questions
	switch {
	case len(words) == 1 && decision == api.Deny:
		return api.Answer{Decision: decision}, nil
	case len(questions) > 1 && len(words) > 1 && len(words) != len(questions):
		return answer, usagef("request %s has %d questions, and got %d answers; put each in quotes", request.ID, len(questions), len(words))
	case len(questions) > 0 && len(words) == len(questions):
		for i, question := range questions {
			answer.Answers = append(answer.Answers, pickOptions(question, words[i]))
		}
		return answer, nil
	case request.Kind == api.RequestQuestion:
	case decision == api.Allow || decision == api.Always:
		if len(words) > 1 {
			return answer, usagef("%s takes no text; to add something, use: drover send %s --steer TEXT", decision, request.ThreadID)
		}
		return api.Answer{Decision: decision}, nil
	case decision == api.Deny:
		words = words[1:]
	case len(words) == 1 && (decision == "y" || decision == "yes" || decision == "ok"):
		return answer, usagef("%q would deny the request, with that as the reason; say allow, always or deny", words[0])
	}
	return api.Answer{Text: strings.Join(words, " ")}, nil
}

func describeAnswer(request api.Request, answer api.Answer) string {
	title := brief(request.Title, 100)
	switch {
	case answer.Decision == api.Always && len(request.Always) > 0:
		return "Allowed from now on: " + strings.Join(request.Always, ", ")
	case answer.Decision == api.Allow || answer.Decision == api.Always:
		return "Allowed: " + title
	case answer.Decision == api.Deny || request.Kind != api.RequestQuestion:
		return "Denied: " + title
	}
	return "Answered: " + answer.Text + strings.Join(answer.Answers, "; ")
}
