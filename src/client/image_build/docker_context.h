/* Keeps credentials out of the context that a Dockerfile is built from. A builder does not read
 * .gitignore, so the context holds more than the code does. */
#pragma once

#include "base/buf.h"
#include "client/submit/credentials.h"

/* The file of ignore rules that a builder would read; NULL if there is none. The caller frees it.
 */
char *docker_context_find_rules(const char *folder, const char *dockerfile, bool for_docker);

/* Fills in `credentials`, whose folder is the context, with those in `code` too. `rules` is the
 * path of the user's rules, or NULL. Adds those rules to `out`, and then one for each credential.
 */
MUST_CHECK int docker_context_exclude(struct credentials *credentials, const struct tree *code,
                                      const char *rules, struct buf *out, struct error *err);
