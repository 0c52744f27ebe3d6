/* Reads the ignore rules that git keeps outside the working tree, for when git cannot be asked. The
 * files are only read as patterns, so nothing that a repository configures is run. */
#pragma once

#include "base/error.h"
#include "client/submit/gitignore.h"

/* Adds the rules of the user's global ignore file, and then those of the `info/exclude` of the
 * working tree at `top`. Fails with a clause that gives the cause if one of them cannot be read, or
 * if git's configuration may name another global file, which only git can tell. */
MUST_CHECK int git_excludes_add(struct gitignore *rules, const char *top, struct error *err);
