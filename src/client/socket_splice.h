/* Carries bytes both ways between two sockets. */
#pragma once

#include <stdbool.h>

/* Returns once the server has finished and the client has all of it, or either has broken off. It
 * closes neither.
 *
 * A client that stops writing may still want its answer. If the server's socket cannot be told so
 * without being closed, `half_closes` is false, and the end comes when the answer has gone quiet.
 */
void socket_splice_carry(int client, int server, bool half_closes);
