/* Non-blocking TCP sockets on 127.0.0.1, with TCP_NODELAY. Unlike those of base/socket.h, they
 * never time out on a peer that has stopped reading. */
#pragma once

#include <stdbool.h>

/* Returns a descriptor, or -1 with errno set. */
int loopback_listen(int port);

/* Starts to connect to 127.0.0.1, or to ::1 if `ipv6` is set. Returns a descriptor whose connection
 * may still be in progress, or -1 with errno set. */
int loopback_dial(int port, bool ipv6);

/* Returns 0 if loopback_listen() would succeed now, or else its errno. It never accepts a
 * connection. */
int loopback_probe(int port);

/* Makes closing the socket send a reset instead of an orderly shutdown. */
void loopback_abort(int fd);
