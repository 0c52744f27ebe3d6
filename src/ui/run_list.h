/* The runs that the page can show, each with a line to it. It does nothing while no page asks. */
#pragma once

#include "ui/run_connection.h"

struct run_list;

/* Looks for the runs once, which blocks. `on` is as for run_handle_each(), and must outlive it. It
 * lasts as long as the process, since a thread may be waiting for a cluster at any time. */
MUST_CHECK int run_list_open(struct event_base *events, const char *on, struct run_list **out,
                             struct error *err);

/* Gives a new {"runs", "error"} at once, from what is known, and has that brought up to date for
 * the next call. Each run is its "name" and the last answer to "brief", if there has been one. */
json_t *run_list_list(struct run_list *directory);

/* NULL if no run of that name is known yet. The line is good until the loop goes on. */
struct run_connection *run_list_find(struct run_list *directory, const char *name);
