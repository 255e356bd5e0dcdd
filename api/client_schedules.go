package api

import (
	"context"
	"net/http"
	"net/url"
)

func schedulePath(id string) string { return "/schedules/" + url.PathEscape(id) }

// AddSchedule makes a schedule. Only this reply has a webhook's secret.
func (c *Client) AddSchedule(ctx context.Context, schedule NewSchedule) (Schedule, error) {
	return post[Schedule](ctx, c, "/schedules", schedule)
}

// Schedules lists the schedules.
func (c *Client) Schedules(ctx context.Context) (ScheduleList, error) {
	return get[ScheduleList](ctx, c, "/schedules", nil)
}

// Schedule reads a schedule with its history.
func (c *Client) Schedule(ctx context.Context, id string) (Schedule, error) {
	return get[Schedule](ctx, c, schedulePath(id), nil)
}

// PauseSchedule keeps a schedule from starting work. What it has started goes on.
func (c *Client) PauseSchedule(ctx context.Context, id string) (Schedule, error) {
	return post[Schedule](ctx, c, schedulePath(id)+"/pause", nil)
}

// ResumeSchedule lets a schedule go on, from its next slot.
func (c *Client) ResumeSchedule(ctx context.Context, id string) (Schedule, error) {
	return post[Schedule](ctx, c, schedulePath(id)+"/resume", nil)
}

// RunSchedule starts a schedule's work now, apart from its slots.
func (c *Client) RunSchedule(ctx context.Context, id string) (Slot, error) {
	return post[Slot](ctx, c, schedulePath(id)+"/run", nil)
}

// RemoveSchedule deletes a schedule and its history. Its threads stay.
func (c *Client) RemoveSchedule(ctx context.Context, id string) (Schedule, error) {
	return decode[Schedule](ctx, c, call{method: http.MethodDelete, path: schedulePath(id)})
}
