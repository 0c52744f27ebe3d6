/* Guesses from a metric's name whether higher or lower is better. A stored run whose `metrics` give
 * no goals guesses again whenever it is read, so a name must keep its answer in later versions. */
#pragma once

#include <stdbool.h>

/* True for a name such as val_acc, mAP50 or eval/rougeL. False for a name with `loss`, `err` or
 * `neg` in it, and for one that does not tell, such as `score`. */
bool goal_guess_maximizes(const char *name);
