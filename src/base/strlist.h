/* A list that owns its strings. A zeroed list is empty and ready to use. Once it has an item,
 * `items` ends in NULL and can serve as an argv or an environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

struct strlist {
    char **items;
    size_t len;
};

void strlist_add(struct strlist *list, const char *text);
PRINTF(2) void strlist_addf(struct strlist *list, const char *format, ...);
void strlist_add_all(struct strlist *list, const struct strlist *more);

/* Takes ownership of `text`. */
void strlist_push(struct strlist *list, char *text);

/* Removes the first `count` items. */
void strlist_drop(struct strlist *list, size_t count);

/* Sorts by bytes, regardless of the locale. */
void strlist_sort(struct strlist *list);

bool strlist_has(const struct strlist *list, const char *text);

/* In a list of NAME=VALUE, returns the value of `name`, or NULL. */
const char *strlist_getenv(const struct strlist *list, const char *name);

/* In a list of NAME=VALUE, adds a copy of `entry`, replacing any entry with that name. */
void strlist_putenv(struct strlist *list, const char *entry);

/* Adds this process's environment. */
void strlist_add_environ(struct strlist *list);

/* Frees the items. The list can be used again. */
void strlist_free(struct strlist *list);
DEFINE_AUTO_STRUCT(struct strlist, strlist_free)
