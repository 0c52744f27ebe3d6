/* The rules of .gitignore files. A zeroed set is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct gitignore {
    struct ignore_rule *rules;
    size_t len;
};

/* Adds the rules of one file, which override earlier ones. `base` is the path of the file's folder
 * with a trailing slash, or "" for the top. */
void gitignore_add(struct gitignore *ignore, const char *base, const char *text);

/* Adds the rules of a folder's .gitignore and .droverignore. */
void gitignore_read_folder(struct gitignore *ignore, const char *folder);

/* Adds the rules of every folder from the top of the git repository down to `folder`. */
void gitignore_read_repository(struct gitignore *ignore, const char *folder);

/* Checks only the path itself, not its parents. As in git, the caller must not descend into an
 * ignored folder. */
bool gitignore_matches(const struct gitignore *ignore, const char *path, bool is_folder);

void gitignore_free(struct gitignore *ignore);
DEFINE_AUTO_STRUCT(struct gitignore, gitignore_free)
