/* What agents and the backend tell the coordinator. Any of it may come late, or twice. */
#pragma once

#include "engine/state.h"

/* False if the agent has no place in this run, and should exit. */
bool worker_events_hello(struct engine *engine, const struct hello *hello, int64_t now_ms);

/* The task, if this is its running attempt and the worker has a part in it; else NULL. */
struct task *worker_events_task(const struct engine *engine, const struct worker *worker,
                                struct attempt_id id);

/* Takes any other message from a worker's agent. */
void worker_events_message(struct engine *engine, int64_t worker, const struct message *message,
                           int64_t now_ms);

void worker_events_disconnected(struct engine *engine, int64_t worker);

/* The start of an upload stands in for the notice of a worker that sends none. */
void worker_events_checkpoint_started(struct engine *engine, const struct transfer *transfer,
                                      int64_t now_ms);

/* True while a checkpoint can be neither accepted nor refused: reports that were printed before it
 * may still be on their way. */
bool worker_events_awaits_notice(const struct engine *engine, const struct transfer *transfer);

/* A checkpoint has arrived whole. False if it is refused. */
bool worker_events_checkpoint(struct engine *engine, const struct transfer *transfer,
                              int64_t now_ms);

void worker_events_worker_waiting(struct engine *engine, struct worker *worker, const char *why,
                                  bool held_up);
void worker_events_worker_running(struct engine *engine, struct worker *worker, const char *handle,
                                  int64_t now_ms);

/* How a worker went. */
struct worker_exit {
    const char *how;    /* what follows "worker 3 " */
    const char *node;   /* where it ran, or NULL */
    bool disrupted;     /* by its surroundings, which the user should hear of */
    bool overran;       /* its tasks took it down, and are charged for that */
    bool out_of_memory; /* which is how */
};

/* Nothing that the worker does counts any more. This frees it. */
void worker_events_worker_gone(struct engine *engine, struct worker *worker,
                               struct worker_exit passing, int64_t now_ms);

/* The backend has made a worker for a service by itself. */
struct worker *worker_events_worker_found(struct engine *engine, const char *handle,
                                          int64_t revision);

/* A new backend knows only the workers that had got as far as a handle. */
void worker_events_backend_swapped(struct engine *engine);

/* A new coordinator has taken the run over, so what the last one set out to do is done again. */
void worker_events_takeover(struct engine *engine, int64_t now_ms);
