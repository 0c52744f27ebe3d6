/* Fake agents and a fake backend that answer at once, and do what the test tells them to. */
#pragma once

#include "fixture.h"

#define LOSS "metric: {name: loss, goal: minimize}\n"

/* Schedules and saves until nothing more happens: workers start, and retired ones exit. The
 * engine's actions accumulate, for fake_count_actions(). */
void fake_run_until_idle(struct fixture *fixture);

/* Gives the worker an address, and sends its hello. `held` is the one attempt that it holds, or
 * NULL. */
bool fake_hello(struct fixture *fixture, int64_t worker, struct attempt_id *held);

/* Calls fixture_new() and then fake_run_until_idle(). */
struct fixture *fake_start(int64_t tasks, int64_t slots, const char *keys);

/* Advances the clock, sends heartbeats, and runs until idle. */
void fake_wait(struct fixture *fixture, int64_t duration_ms);

/* Returns the task, and fails the test unless it is running. */
struct task *fake_running_task(struct fixture *fixture, int64_t task);

/* Each sends a message for the task's current attempt, without scheduling. */
void fake_output(struct fixture *fixture, int64_t task, enum stream stream, int64_t offset,
                 const char *text);
void fake_print(struct fixture *fixture, int64_t task, const char *text);
void fake_end(struct fixture *fixture, int64_t task, struct ending ending);

/* Sends a worker's readings. */
void fake_sample(struct fixture *fixture, int64_t worker, struct usage usage);

/* Delivers the attempt's `count`th checkpoint. False if it is refused. */
bool fake_commit(struct fixture *fixture, int64_t task, int64_t count);

/* Ends the attempt with this exit status, and runs until idle. */
void fake_exit(struct fixture *fixture, int64_t task, int64_t code);

/* Returns how many actions of this kind there have been. */
size_t fake_count_actions(const struct fixture *fixture, enum action_kind kind);

/* True if the text of some stored event contains `part`. */
bool fake_has_event(struct fixture *fixture, const char *part);

bool fake_has_discarded(const struct fixture *fixture, struct folder_id folder);
