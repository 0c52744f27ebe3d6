/* A volume helper does one operation on a volume for the CLI. It is the agent in a short-lived pod,
 * or locally a thread.
 *
 *   helper  a REPLY, to show that it is listening
 *   CLI     VOLUME_OP
 *   both    for a listing or a copy, what dir_sync.h describes
 *   helper  a last REPLY */
#pragma once

#include "wire/connection.h"

/* Serves the connection until the client closes it. It touches nothing outside the folder `top`,
 * and reports any failure to the client. */
void volume_helper_serve(struct connection *connection, const char *top);

/* Listens at `address` and serves one client. It fails if none comes for a while. */
MUST_CHECK int volume_helper_run(const char *address, const char *top, struct error *err);
