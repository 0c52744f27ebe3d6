/* Builds the command line for a user's shell script. The script stops at its first error,
 * including one inside a pipeline. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

/* Appends the arguments that run the script. The next argument becomes its $0, and the rest its
 * "$@". A script with a pipeline runs with `pipefail`, under sh if sh supports that and
 * otherwise under bash. If neither is possible, it runs without `pipefail`. */
void shell_add_words(struct strlist *argv, const char *script);

/* Appends an explanation and a remedy if `pipefail` may have caused this exit status. */
void shell_explain_status(struct buf *out, const char *script, int status);
