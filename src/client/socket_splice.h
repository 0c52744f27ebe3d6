/* Copies bytes in both directions between two sockets, for `drover forward`. */
#pragma once

#include <stdbool.h>

/* Returns once the server has closed and the client has received everything, or either side has
 * failed. It closes neither socket.
 *
 * A client that stops writing may still be waiting for its answer. With `half_closes`, the server
 * is told by shutdown(). Without it, for a socket that cannot be half closed, the copy ends once
 * the server has been silent for a while. */
void socket_splice_run(int client, int server, bool half_closes);
