/* Finds the name that stands before a number, by looking back from the sign between them. Each
 * function takes the line up to that sign, and gives an empty span where there is no name. */
#pragma once

#include "base/span.h"

/* True if `before` ends with `name`, which is not the tail of a longer name. */
bool label_is(struct span before, const char *name, bool any_case);

/* The word that ends `before`, unless it is rather a time, a path, an option or part of a URL. */
struct span label_word(struct span before);

/* That, or the key in quotes, or a word with the brackets that follow it: "acc (top 1)". */
struct span label_name(struct span before);

/* The word that the last clause is about, where that is not its last: "loss" in "mean loss on the
 * test set" and in "loss (test)" and "loss value". */
struct span label_head(struct span before);

/* True if label_word() finds each word of the name. */
bool label_is_plain(const char *name);
