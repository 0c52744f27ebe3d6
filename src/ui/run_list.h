/* The runs that the web page can show, each with a connection. Nothing is refreshed while no page
 * asks. */
#pragma once

#include "ui/run_connection.h"

struct run_list;

/* Searches for the runs once, which blocks. `on` is as for run_handle_each(), and must outlive the
 * list. The list is never freed, since a thread may be waiting for a cluster at any time. */
MUST_CHECK int run_list_open(struct event_base *events, const char *on, struct run_list **out,
                             struct error *err);

/* Returns a new {"runs", "error"} at once, from what is known, and starts a refresh for the next
 * call. Each run has its "name", and the members of its last answer to "brief", if any. */
json_t *run_list_to_json(struct run_list *list);

/* Returns NULL if no run of that name is known yet. The connection is valid until control returns
 * to the event loop. */
struct run_connection *run_list_find(struct run_list *list, const char *name);
