/* How a user's shell script is run: it stops at its first error, also at one inside a pipeline. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

/* Adds the words that run the script. The next word would be its $0, and the rest its "$@".
 * One with a pipeline gets `pipefail` from sh, or else runs under bash; where there is neither,
 * it runs without. */
void shell_add_words(struct strlist *argv, const char *script);

/* Adds shorter words to the same effect, for a person to type before the script. */
void shell_add_typed_words(struct strlist *argv, const char *script);

/* If `pipefail` may have given the script this exit status, adds why, with a remedy. */
void shell_explain_status(struct buf *out, const char *script, int status);
