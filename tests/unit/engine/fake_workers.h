/* Plays the part of agents and a backend that answer at once, to a script that the test gives. */
#pragma once

#include "fixture.h"

#define LOSS "metric: {name: loss, goal: minimize}\n"

/* Decides and saves until nothing more happens: workers start, and retired ones go. The ledger's
 * actions pile up, for play_count(). */
void play_settle(struct rig *rig);

/* The worker is located, and says hello. `held` is its one attempt, or NULL. */
bool play_greet(struct rig *rig, int64_t worker, struct attempt_id *held);

/* rig_new() and play_settle(). */
struct rig *play_start(int64_t tasks, int64_t slots, const char *keys);

/* Lets time pass, with heartbeats, and settles. */
void play_wait(struct rig *rig, int64_t duration_ms);

/* The task, which must be running. */
struct task *play_task(struct rig *rig, int64_t task);

/* These speak for the task's current attempt, and do not settle. */
void play_output(struct rig *rig, int64_t task, enum stream stream, int64_t offset,
                 const char *text);
void play_print(struct rig *rig, int64_t task, const char *text);
void play_end(struct rig *rig, int64_t task, struct ending ending);

/* Sends a worker's readings. */
void play_sample(struct rig *rig, int64_t worker, struct usage usage);

/* Delivers the attempt's `count`th checkpoint. False if it is refused. */
bool play_commit(struct rig *rig, int64_t task, int64_t count);

/* Ends the attempt with this exit status, and settles. */
void play_exit(struct rig *rig, int64_t task, int64_t code);

/* How many such actions there have been. */
size_t play_count(const struct rig *rig, enum action_kind kind);

/* True if the user has been told something that has `part` in it. */
bool play_has_told(struct rig *rig, const char *part);

bool play_has_discarded(const struct rig *rig, struct folder_id folder);
