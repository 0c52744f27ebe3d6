/* Stopping a run, and removing one. With `now`, its tasks are killed at once. */
#pragma once

#include "client/client.h"

/* Only asks the run to stop. */
MUST_CHECK int halt_ask(struct client *client, bool now, struct error *err);

/* Stops the run, and waits until it has stopped. */
MUST_CHECK int halt_and_wait(struct client *client, bool now, struct error *err);

/* Kills whatever still runs, and deletes all of the run. Without `force` it keeps a run that
 * cannot give its items back to Redis. */
MUST_CHECK int halt_and_remove(struct client *client, bool force, struct error *err);
