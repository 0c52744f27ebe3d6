/* A journal that is made from printed text, and what it comes to. */
#pragma once

#include "metric/score.h"

struct recorded {
    struct journal journal;
    struct trial_words words;
    enum metric_origin origin; /* of the text that is added next */
    const char *metric;
    const struct metric_rules *rules; /* while text is added */
};

void recorded_open(struct recorded *recorded, const char *metric, const char *step);

/* Adds whole lines. For a found file, the text starts with the line that names it. */
void recorded_add(struct recorded *recorded, const char *text);

/* Adds the series' values and its score, as in "0.5 0.25 = 0.25", by the lines of its own choice.
 * That is "none" if no line has the name, and "? " and the settings if a person could not tell. */
void recorded_describe(const struct recorded *recorded, struct metric_query query, struct buf *out);

void recorded_free(struct recorded *recorded);
DEFINE_AUTO_STRUCT(struct recorded, recorded_free)
