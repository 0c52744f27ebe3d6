/* Stream sockets. An address is the absolute path of a Unix socket, of any length, or else a
 * numeric IP:PORT. To listen on every interface, leave the IP out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

bool socket_is_unix(const char *address);

/* Returns a non-blocking listening socket in `*out`. An existing socket file is replaced. */
MUST_CHECK int socket_listen(const char *address, int *out, struct error *err);

/* Starts to connect and returns a non-blocking socket. A later failure is reported by a read. */
MUST_CHECK int socket_dial(const char *address, int *out, struct error *err);

bool socket_is_connected(int fd);

/* Connects within a few seconds and returns a blocking socket. */
MUST_CHECK int socket_connect(const char *address, int *out, struct error *err);

/* Makes the socket blocking, with a timeout for each read and write. 0 means no timeout. */
void socket_set_blocking(int fd, int64_t timeout_ms);

/* Sends `len` bytes, at least one, with a copy of the descriptor `fd` over a Unix socket. Returns
 * false and sets errno if that fails. */
bool socket_send_fd(int socket, int fd, const void *data, size_t len);

/* Receives what socket_send_fd() sent. Returns the descriptor, which the caller owns, or -1. */
int socket_receive_fd(int socket, void *data, size_t len);
