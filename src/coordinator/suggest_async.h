/* Works out a sweep's next parameters in a thread, so that fitting a model never blocks the loop.
 */
#pragma once

#include "coordinator/event_loop.h"
#include "coordinator/loaded_run.h"

/* Start one zeroed, with `loop` and `run` set. It must outlive the loop's threads. */
struct suggest_async {
    struct event_loop *loop;
    struct loaded_run *run;
    struct suggest_job *job;   /* the one under way, or NULL */
    struct revision *revision; /* that the job is for; held, since the job reads its source */
};

/* Starts a job if the source needs one and a slot is free. Waiting for the slot lets the model see
 * as many results as possible. */
void suggest_async_step(struct suggest_async *suggester, int64_t now_ms);
