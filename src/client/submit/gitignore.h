/* The rules of .gitignore files. A zeroed set is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct gitignore {
    struct ignore_rule *rules;
    size_t len;
};

/* Adds the rules of one file, which outrank those before. `base` is the path of its folder, with a
 * closing slash; "" for the top. */
void gitignore_add(struct gitignore *ignore, const char *base, const char *text);

/* Adds the .gitignore and .droverignore of a folder, whose path is then their base. */
void gitignore_read_folder(struct gitignore *ignore, const char *folder);

/* The same for the folder, after those above it in its repository. */
void gitignore_read_repository(struct gitignore *ignore, const char *folder);

/* Judges the path alone: as in git, the caller does not look inside an ignored folder. */
bool gitignore_matches(const struct gitignore *ignore, const char *path, bool is_folder);

void gitignore_free(struct gitignore *ignore);
DEFINE_AUTO_STRUCT(struct gitignore, gitignore_free)
