/* The live page's HTTP server. Its routes are private to the page:
 *
 *   /?token=T                                      the page
 *   /runs?token=T                                  run_list_list()
 *   /ask?token=T&run=NAME&what=QUESTION&with=JSON  ui_query_ask() */
#pragma once

#include "ui/run_list.h"

struct server;

/* Listens on loopback, at any free port for 0. */
MUST_CHECK int server_open(int port, struct server **out, struct error *err);

/* Answers requests from the loop. */
void server_start(struct server *server, struct event_base *events, struct run_list *directory);

void server_close(struct server *server);
DEFINE_AUTO(struct server, server_close)

/* The page's address, with the token. */
const char *server_url(const struct server *server);
