/* The running program with its loader and libraries, so that it can run in any Linux image of its
 * architecture. */
#pragma once

#include "wire/connection.h"

typedef int self_bundle_fn(void *context, const char *path, const char *name, struct error *err);

/* Calls `visit` with the path of each file, and the name that it has in FOLDER_PROGRAM. It stops at
 * the first failure. */
MUST_CHECK int self_bundle_each(self_bundle_fn *visit, void *context, struct error *err);

/* Sends the files within a transfer that the caller has opened. */
MUST_CHECK int self_bundle_send(struct connection *connection, struct error *err);
