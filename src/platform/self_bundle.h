/* This very program, packed to run in any Linux image of its architecture. */
#pragma once

#include "wire/connection.h"

typedef int self_bundle_fn(void *context, const char *path, const char *name, struct error *err);

/* Visits the entries of FOLDER_PROGRAM: the executable, and the loader and libraries that it is
 * running with. */
MUST_CHECK int self_bundle_each(self_bundle_fn *visit, void *context, struct error *err);

MUST_CHECK int self_bundle_send(struct connection *connection, struct error *err);
