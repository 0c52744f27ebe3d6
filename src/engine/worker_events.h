/* Applies to the engine what agents and the backend report about workers. Any report may come late,
 * or twice. */
#pragma once

#include "engine/state.h"

/* Takes an agent's first message on a connection, and sends again whatever it may have missed.
 * Returns false if the agent does not belong to this run, and should exit. */
bool worker_events_hello(struct engine *engine, const struct hello *hello, int64_t now_ms);

/* Returns the task if `id` is its running attempt and the worker has a part in that, or NULL. */
struct task *worker_events_task(const struct engine *engine, const struct worker *worker,
                                struct attempt_id id);

/* Takes any message but a hello from a worker's agent. */
void worker_events_message(struct engine *engine, int64_t worker, const struct message *message,
                           int64_t now_ms);

void worker_events_disconnected(struct engine *engine, int64_t worker);

/* Call when the upload of a checkpoint starts. For an agent that sends no commit notices, this
 * takes the place of one. */
void worker_events_checkpoint_started(struct engine *engine, const struct transfer *transfer,
                                      int64_t now_ms);

/* True while a checkpoint can be neither accepted nor refused, because its notice, and so the
 * reports that were printed before it, may still be on their way. */
bool worker_events_awaits_notice(const struct engine *engine, const struct transfer *transfer);

/* Call when all of a checkpoint's files have arrived. Returns false if it is refused. */
bool worker_events_checkpoint(struct engine *engine, const struct transfer *transfer,
                              int64_t now_ms);

/* Records why a worker or its task has not started, or with NULL that it has. `is_stalled` says
 * that this is more than the usual start-up, as with a pod that cannot be scheduled. */
void worker_events_worker_waiting(struct engine *engine, struct worker *worker, const char *why,
                                  bool is_stalled);

/* Records that the worker's process runs. From then on its silence counts against it. */
void worker_events_worker_running(struct engine *engine, struct worker *worker, const char *handle,
                                  int64_t now_ms);

/* How a worker ended. */
struct worker_exit {
    const char *how;    /* completes a sentence that starts "worker 3 " */
    const char *node;   /* where it ran, or NULL */
    bool disrupted;     /* its surroundings ended it, as with an eviction */
    bool overran;       /* its tasks exceeded its limits, and are charged for that */
    bool out_of_memory; /* the limit was on memory */
};

/* Ends the worker's attempts, and frees the worker. Its messages are ignored from then on. */
void worker_events_worker_gone(struct engine *engine, struct worker *worker,
                               struct worker_exit exit_info, int64_t now_ms);

/* Adds a worker that the backend has started by itself for a service. */
struct worker *worker_events_worker_found(struct engine *engine, const char *handle,
                                          int64_t revision);

/* Call when the backend has been replaced. It retires the workers that have no handle, which the
 * new backend cannot know of, and kills the lost ones again. */
void worker_events_backend_swapped(struct engine *engine);

/* Call when a new coordinator has taken the run over, to redo what the last one had begun. */
void worker_events_takeover(struct engine *engine, int64_t now_ms);
