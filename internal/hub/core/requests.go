package core

import (
	"cmp"
	"slices"

	"github.com/drover-dev/drover/api"
	"github.com/drover-dev/drover/internal/link"
)

const maxDetailBytes = 128 << 10

var unattended = api.Answer{
	Decision: api.Deny,
	Text:     "Nobody is here to answer, since this thread runs unattended. Go on without this if you can, and say what was left undone.",
}

// Answer settles an open request.
type Answer struct {
	Request string
	api.Answer
}

func (c Answer) apply(s *step, t *Thread) error {
	i := slices.IndexFunc(t.Requests, func(r api.Request) bool { return r.ID == c.Request })
	if i < 0 {
		return api.Errorf(conflict, "request %s is no longer open; `drover show %s` lists the ones that are", c.Request, t.ID)
	}
	answer, err := complete(t.Requests[i], c.Answer)
	if err != nil {
		return err
	}
	s.answer(t, i, answer)
	return nil
}

// complete checks an answer against its request, and fills in what it implies.
func complete(request api.Request, answer api.Answer) (api.Answer, error) {
	if len(answer.Text) > api.MaxPromptBytes {
		return answer, api.Errorf(tooLarge, "the answer has %d bytes, and the limit is 1 MiB; shorten it", len(answer.Text))
	}
	if request.Kind != api.RequestQuestion || answer.Decision == api.Deny {
		if answer.Decision == "" && answer.Text == "" {
			return answer, api.Errorf(badRequest, "the answer is empty; give allow, always, deny, or a reason to deny")
		}
		return api.Answer{Decision: cmp.Or(answer.Decision, api.Deny), Text: answer.Text}, nil
	}
	if len(answer.Answers) == 0 && answer.Text != "" {
		answer.Answers = slices.Repeat([]string{answer.Text}, len(request.Questions))
	}
	if len(answer.Answers) != len(request.Questions) {
		return answer, api.Errorf(badRequest, "request %s asks %d question(s), and got %d answer(s); answer in words, or deny",
			request.ID, len(request.Questions), len(answer.Answers))
	}
	return api.Answer{Decision: api.Allow, Answers: answer.Answers}, nil
}

func (s *step) answer(t *Thread, i int, answer api.Answer) {
	request := t.Requests[i]
	t.Requests = slices.Delete(t.Requests, i, i+1)
	request.Status, request.Answer = api.RequestAnswered, &answer
	s.emit(t, api.EventRequestClosed, request)
	if request.Kind == api.RequestPlan && answer.Decision != api.Deny && t.Settings.Mode == api.ModePlan {
		settings := t.Settings
		settings.Mode = s.within(t, api.ModeEdits)
		s.update(t, settings)
	}
	s.order(t, link.Order{Answer: &link.Answer{Request: request.ID, Answer: answer, Mode: t.Settings.Mode}})
	t.HeardAt = s.Now
	s.touch(t)
}

func (s *step) asked(t *Thread, request api.Request) {
	request.ThreadID, request.Status, request.CreatedAt = t.ID, api.RequestOpen, s.Now
	if len(request.Detail) > maxDetailBytes {
		request.Detail = clip(request.Detail, maxDetailBytes) + "\n(cut here; the item has the rest)"
	}
	t.Requests = append(t.Requests, request)
	s.emit(t, api.EventRequestOpened, request)
	if t.Settings.Unattended {
		s.answer(t, len(t.Requests)-1, unattended)
	}
}

// expire closes the requests that no agent waits for any more.
func (s *step) expire(t *Thread, dead func(api.Request) bool) {
	t.Requests = slices.DeleteFunc(t.Requests, func(request api.Request) bool {
		if !dead(request) {
			return false
		}
		request.Status = api.RequestExpired
		s.emit(t, api.EventRequestClosed, request)
		return true
	})
}

func (s *step) setUnattended(top *Thread, on bool) {
	for _, t := range s.tree.below(top) {
		if t != top && !t.Live() {
			continue
		}
		settings := t.Settings
		settings.Unattended = on
		s.update(t, settings)
		for on && len(t.Requests) > 0 {
			s.answer(t, 0, unattended)
		}
	}
}
