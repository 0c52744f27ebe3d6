/* What agents and the backend tell the coordinator. Any of it may come late, or twice. */
#pragma once

#include "engine/state.h"

/* False if the agent has no place in this run, and should exit. */
bool news_hello(struct ledger *ledger, const struct hello *hello, int64_t now_ms);

/* The task, if this is its running attempt and the worker has a part in it; else NULL. */
struct task *news_task(const struct ledger *ledger, const struct worker *worker,
                       struct attempt_id id);

/* Takes any other message from a worker's agent. */
void news_message(struct ledger *ledger, int64_t worker, const struct message *message,
                  int64_t now_ms);

void news_disconnected(struct ledger *ledger, int64_t worker);

/* The start of an upload stands in for the notice of a worker that sends none. */
void news_checkpoint_begun(struct ledger *ledger, const struct transfer *transfer, int64_t now_ms);

/* True while a checkpoint can be neither accepted nor refused: reports that were printed before it
 * may still be on their way. */
bool news_awaits_notice(const struct ledger *ledger, const struct transfer *transfer);

/* A checkpoint has arrived whole. False if it is refused. */
bool news_checkpoint(struct ledger *ledger, const struct transfer *transfer, int64_t now_ms);

void news_worker_waiting(struct ledger *ledger, struct worker *worker, const char *why,
                         bool held_up);
void news_worker_running(struct ledger *ledger, struct worker *worker, const char *handle,
                         int64_t now_ms);

/* How a worker went. */
struct passing {
    const char *how;    /* what follows "worker 3 " */
    const char *node;   /* where it ran, or NULL */
    bool disrupted;     /* by its surroundings, which the user should hear of */
    bool overran;       /* its tasks took it down, and are charged for that */
    bool out_of_memory; /* which is how */
};

/* Nothing that the worker does counts any more. This frees it. */
void news_worker_gone(struct ledger *ledger, struct worker *worker, struct passing passing,
                      int64_t now_ms);

/* The backend has made a worker for a service by itself. */
struct worker *news_worker_found(struct ledger *ledger, const char *handle, int64_t revision);

/* A new backend knows only the workers that had got as far as a handle. */
void news_backend_swapped(struct ledger *ledger);

/* A new coordinator has taken the run over, so what the last one set out to do is done again. */
void news_takeover(struct ledger *ledger, int64_t now_ms);
