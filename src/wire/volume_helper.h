/* A porter does one chore on a volume for the CLI: as the agent in a short-lived pod, or locally as
 * a thread.
 *
 *   porter  a verdict, to show that it listens
 *   CLI     CHORE
 *   both    for a listing or a copy, what dir_sync.h describes
 *   porter  a last verdict
 */
#pragma once

#include "wire/connection.h"

/* Serves the connection to its end. It touches nothing outside `top`, and tells its client of
 * whatever goes wrong. */
void volume_helper_serve(struct connection *connection, const char *top);

/* Listens at `address` and serves one client. It fails if none comes for a while. */
MUST_CHECK int volume_helper_run(const char *address, const char *top, struct error *err);
