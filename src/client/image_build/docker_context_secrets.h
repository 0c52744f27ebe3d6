/* Keeps credentials out of the context that a Dockerfile is built from. A builder does not read
 * .gitignore, so the context holds more than the code does. */
#pragma once

#include "base/buf.h"
#include "client/submit/credential_files.h"

/* Returns the path of the ignore file that the builder would read, or NULL. The caller frees it. */
char *docker_context_find_rules(const char *folder, const char *dockerfile, bool for_docker);

/* Finds the credential files in the context, which is `credentials->folder`, including those in
 * `code`, and records them in `credentials`. Appends to `out` the user's rules from the file
 * `rules`, which may be NULL, and then a rule for each credential file. */
MUST_CHECK int docker_context_exclude(struct credential_files *credentials, const struct tree *code,
                                      const char *rules, struct buf *out, struct error *err);
