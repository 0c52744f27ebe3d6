/* What a client sends in order to start or resume a run, and the backend that is opened for it. */
#pragma once

#include "coordinator/api/call.h"

/* A zeroed one is empty. */
struct start_request {
    struct strlist environment;
    struct revision *revision; /* NULL to go on with the current one */
    bool keeps_replicas;       /* a service's replicas can stay as they are under `revision` */
    int64_t falls_back_to;     /* the earlier revision that `revision` repeats, or 0 */
    struct backend *backend;
};

/* Reads the environment and any submission from the call's attachment. */
MUST_CHECK int start_request_read(const struct loaded_run *run, const struct api_call *call,
                                  struct start_request *start, struct error *err);

/* If the call asks to "fall_back" and a service was stopped in a failing rollout, makes the file
 * and code that last served the next revision. */
MUST_CHECK int start_request_fall_back(const struct loaded_run *run, const struct api_call *call,
                                       struct start_request *start, struct error *err);

/* Checks that the run can go here, sets `backend`, and puts "warnings" in the call's answer. */
MUST_CHECK int start_request_open_backend(const struct loaded_run *run, const char *run_id,
                                          struct api_call *call, struct start_request *start,
                                          struct error *err);

/* Sets `backend` to one that can only stop workers, and so needs no GPU and no secret. */
MUST_CHECK int start_request_open_stopping_backend(const struct loaded_run *run,
                                                   struct start_request *start, struct error *err);

/* Returns a warning, for the caller to free, if the limit on open files keeps the run below what
 * `scale` has set. Otherwise it returns NULL. */
char *start_request_warn_of_fd_limit(const struct loaded_run *run);

void start_request_free(struct start_request *start);
DEFINE_AUTO_STRUCT(struct start_request, start_request_free)
