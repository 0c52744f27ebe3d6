/* Suggestions for a sweep in which most trials are cut short, so that a poor one costs little.
 *
 * Such a sweep gains more from trying new regions than from refining its best trial, whose early
 * reports cannot tell it from its neighbours. It also has many trials, of which the model is given
 * only some. */
#pragma once

#include "search/model/study_data.h"

/* How many even draws a Gaussian process chooses from when it explores. */
#define SCREENING_DRAWS 128

/* A Gaussian process takes each point to be better than predicted by so many deviations, and so
 * explores in proportion to what it does not know. */
#define SCREENING_OPTIMISM 4

/* Returns the study to give the model for this turn, which counts the suggestions. It borrows
 * `observations`, which it overwrites with the ones that it keeps. */
struct study screening_study(const struct study *study, struct observation *observations,
                             int64_t turn);
