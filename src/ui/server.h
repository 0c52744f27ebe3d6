/* The HTTP server of `drover ui`. Only its own page uses these routes, so they may change:
 *
 *   /?token=T                                      the page
 *   /runs?token=T                                  run_list_to_json()
 *   /ask?token=T&run=NAME&what=QUERY&with=JSON     ui_query_ask() */
#pragma once

#include "ui/run_list.h"

struct ui_server;

/* Listens on loopback. With a `port` of 0, it takes any free one. */
MUST_CHECK int ui_server_open(int port, struct ui_server **out, struct error *err);

/* Starts to answer requests from the event loop. `run_list` must outlive the server. */
void ui_server_start(struct ui_server *server, struct event_base *events,
                     struct run_list *run_list);

void ui_server_close(struct ui_server *server);
DEFINE_AUTO(struct ui_server, ui_server_close)

/* Returns the page's address, including the token. The server owns the string. */
const char *ui_server_url(const struct ui_server *server);
