/* Polls the runs that are active. Each keeps its connection from one poll to the next, and no
 * coordinator is started for a run that has ended. */
#pragma once

#include "client/client_queries.h"
#include "client/stored_status.h"

/* Set `on` and `run`, and leave the rest zeroed. */
struct active_runs {
    const char *on;      /* a profile to look in, or NULL */
    const char *run;     /* the one run to poll, or NULL for all */
    char *resolved_name; /* the full name of `run`, after the first scan */
    struct client **clients;
    size_t count;
    struct stored_status_scan stored;
    struct strlist errors; /* of single runs, since the last scan */
};

struct status_list {
    struct run_status *items;
    size_t len;
};

/* Looks for runs that have become active. An error of a single run only goes into `errors`. */
MUST_CHECK int active_runs_scan(struct active_runs *runs, struct error *err);

/* Returns the statuses of the runs that are still active, and drops the others. The caller frees
 * the list. */
struct status_list active_runs_poll(struct active_runs *runs);

void active_runs_free(struct active_runs *runs);
DEFINE_AUTO_STRUCT(struct active_runs, active_runs_free)

void status_list_free(struct status_list *statuses);
DEFINE_AUTO_STRUCT(struct status_list, status_list_free)
