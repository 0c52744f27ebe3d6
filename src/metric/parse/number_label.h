/* Finds the name in front of a number. In each function, `before` is the line up to the separator
 * between name and number. The result is a part of it, and is empty if there is no name. */
#pragma once

#include "base/span.h"

/* True if `before` ends with `name`, and that is not the end of a longer name. */
bool number_label_is(struct span before, const char *name, bool any_case);

/* Returns the last word, unless it looks like a time, a path, an option or a part of a URL. */
struct span number_label_word(struct span before);

/* Like number_label_word(), but also accepts a quoted key, and a word with brackets: "acc (top 1)".
 */
struct span number_label_name(struct span before);

/* Returns the subject of the last clause if it is not the last word: "loss" in "mean loss on the
 * test set", "loss (test)" and "loss value". */
struct span number_label_head(struct span before);

/* True if number_label_word() would find every word of `name`. */
bool number_label_is_plain(const char *name);
