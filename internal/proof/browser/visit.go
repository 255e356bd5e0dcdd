package browser

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover-dev/drover/internal/proof/plan"
)

// Visit is what the browser saw.
type Visit struct {
	// Page has the title and text at the end, and what the steps read.
	Page  map[string]json.RawMessage
	Shots map[string][]byte // PNG
}

// ErrNotLoaded means that nothing answered at the address.
var ErrNotLoaded = errors.New("the page did not load")

type tab struct {
	*Browser
	session string
}

// Visit opens a page with no cookies or storage, and takes the steps. After an error other than
// ErrNotLoaded, close the browser.
func (b *Browser) Visit(ctx context.Context, url string, script plan.Browser) (Visit, error) {
	var ids struct{ BrowserContextID, TargetID, SessionID, ErrorText string }
	t := tab{Browser: b}
	for _, call := range []func() (string, params){
		func() (string, params) { return "Target.createBrowserContext", nil },
		func() (string, params) {
			return "Target.createTarget", params{"url": "about:blank", "browserContextId": ids.BrowserContextID}
		},
		func() (string, params) {
			return "Target.attachToTarget", params{"targetId": ids.TargetID, "flatten": true}
		},
		func() (string, params) {
			return "Emulation.setDeviceMetricsOverride", params{"width": script.Width, "height": script.Height, "deviceScaleFactor": 1, "mobile": false}
		},
		func() (string, params) { return "Page.navigate", params{"url": url} },
	} {
		method, p := call()
		if err := b.call(ctx, ids.SessionID, method, p, &ids); err != nil {
			return Visit{}, err
		}
	}
	if t.session = ids.SessionID; ids.ErrorText != "" {
		return Visit{}, fmt.Errorf("%w: %s", ErrNotLoaded, ids.ErrorText)
	}
	visit := Visit{Page: map[string]json.RawMessage{}, Shots: map[string][]byte{}}
	last := plan.Step{Read: map[string]string{"title": "document.title", "text": "document.body?.innerText"}}
	for i, step := range append(slices.Clone(script.Steps), last) {
		if err := t.step(ctx, step, visit); err != nil {
			return Visit{}, fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return visit, b.call(ctx, "", "Target.disposeBrowserContext", params{"browserContextId": ids.BrowserContextID}, nil)
}

const (
	loaded = `location.href !== "about:blank" && document.readyState === "complete" && document.fonts.status === "loaded" || null`
	centre = `(() => {
		const element = document.querySelector(%s);
		element?.scrollIntoViewIfNeeded();
		const box = element?.getBoundingClientRect();
		return box?.width && box.height ? {x: box.x + box.width / 2, y: box.y + box.height / 2} : null;
	})()`
	still = `{
		const sheet = new CSSStyleSheet();
		sheet.replaceSync("*, ::before, ::after { animation: none !important; transition: none !important; caret-color: transparent !important }");
		document.adoptedStyleSheets.push(sheet);
	}`
)

func (t tab) step(ctx context.Context, step plan.Step, visit Visit) (err error) {
	if _, err := t.await(ctx, loaded); err != nil {
		return fmt.Errorf("the page did not finish loading: %w", err)
	}
	switch selector := step.Wait + step.Click; {
	case selector != "":
		quoted, _ := json.Marshal(selector)
		found, err := t.await(ctx, fmt.Sprintf(centre, quoted))
		if err != nil {
			return fmt.Errorf("%s did not show: %w", selector, err)
		}
		if step.Click != "" {
			return t.click(ctx, found)
		}
	case step.Type != "":
		return t.call(ctx, t.session, "Input.insertText", params{"text": step.Type}, nil)
	case step.Shot != "":
		visit.Shots[step.Shot], err = t.shot(ctx)
	}
	for _, name := range slices.Sorted(maps.Keys(step.Read)) {
		if value, err := t.evaluate(ctx, step.Read[name]); err != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		} else if value != nil {
			visit.Page[name] = value
		}
	}
	return err
}

func (t tab) click(ctx context.Context, where json.RawMessage) error {
	var at struct{ X, Y float64 }
	err := json.Unmarshal(where, &at)
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		if err == nil {
			err = t.call(ctx, t.session, "Input.dispatchMouseEvent", params{"type": kind, "x": at.X, "y": at.Y, "button": "left", "clickCount": 1}, nil)
		}
	}
	return err
}

// shot takes pictures until two in a row are the same.
func (t tab) shot(ctx context.Context) (last []byte, err error) {
	if _, err := t.evaluate(ctx, still); err != nil {
		return nil, err
	}
	for range 10 {
		var picture struct{ Data []byte }
		if err := t.call(ctx, t.session, "Page.captureScreenshot", nil, &picture); err != nil || bytes.Equal(picture.Data, last) {
			return last, err
		}
		last = picture.Data
	}
	return nil, errors.New("the page keeps changing; wait for something that shows once it is done")
}

func (t tab) evaluate(ctx context.Context, expression string) (json.RawMessage, error) {
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails *struct{ Exception struct{ Description string } }
	}
	err := t.call(ctx, t.session, "Runtime.evaluate", params{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if err == nil && reply.ExceptionDetails != nil {
		err = errors.New(reply.ExceptionDetails.Exception.Description)
	}
	return reply.Result.Value, err
}

// await evaluates an expression until it is not null. It asks again and again because a page that navigates takes any
// promise with it.
func (t tab) await(ctx context.Context, expression string) (json.RawMessage, error) {
	for {
		value, err := t.evaluate(ctx, expression)
		if _, navigating := errors.AsType[*refusal](err); !navigating && (err != nil || string(value) != "null") {
			return value, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
