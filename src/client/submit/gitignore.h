/* The rules of .gitignore files. A zeroed set is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct ignore {
    struct ignore_rule *rules;
    size_t len;
};

/* Adds the rules of one file, which outrank those before. `base` is the path of its folder, with a
 * closing slash; "" for the top. */
void ignore_add(struct ignore *ignore, const char *base, const char *text);

/* Adds the .gitignore and .droverignore of a folder, whose path is then their base. */
void ignore_read_folder(struct ignore *ignore, const char *folder);

/* The same for the folder, after those above it in its repository. */
void ignore_read_repository(struct ignore *ignore, const char *folder);

/* Judges the path alone: as in git, the caller does not look inside an ignored folder. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_folder);

void ignore_free(struct ignore *ignore);
DEFINE_AUTO_STRUCT(struct ignore, ignore_free)
