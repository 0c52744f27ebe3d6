/* Chooses the lines that a metric is read from. A choice is made from one task's journal, and can
 * then be applied to the journal of any other task. */
#pragma once

#include "metric/line_priority.h"

/* Owns its strings. A zeroed struct means that nothing has been chosen. */
struct line_choice {
    char *name; /* of the field; NULL if nothing is chosen */
    char *label;
    enum metric_origin origin;
    char *file;
    char *shape;
    char *sample;
    unsigned roles;
    unsigned counters;
    struct line_priority priority;
    bool is_provisional; /* see line_priority_is_provisional() */
    bool is_per_fold;
    bool has_step;
    bool is_single;   /* the line is printed once, outside the epochs */
    bool is_repeated; /* a single line at the end has so far only repeated one of these values */
    bool needs_shape; /* other lines differ from these only in their text */
    bool is_tied;     /* other lines are as likely, and have so far given the same numbers */
};

/* Lines that a person could not choose between, and the `metric.line` that selects each. */
struct ambiguous_lines {
    struct strlist samples;
    struct strlist settings;
};

/* Sets `out`, which the caller frees. Returns false, and leaves `out` alone, if no line has the
 * name. If the choice is ambiguous, `out` is the first candidate and all of them are appended to
 * `ambiguous`, which may be NULL. */
bool line_choice_make(const struct journal *journal, const struct metric_query *query,
                      struct line_choice *out, struct ambiguous_lines *ambiguous);

/* For each kind of a journal, the index of the chosen field, or -1. */
struct chosen_fields {
    int *items;
    size_t len;
};

/* Frees `out` and replaces it with the fields that the choice selects in this journal. A zeroed
 * choice selects only reports that were imported from a store of format 1. */
void line_choice_apply(const struct line_choice *choice, const struct journal *journal,
                       const struct metric_query *query, struct chosen_fields *out);

/* True if both choices select the same lines. */
bool line_choice_equal(const struct line_choice *a, const struct line_choice *b);

/* Encodes a choice, or decodes into a zeroed one. No choice is encoded as no bytes. */
void line_choice_code(struct codec *codec, struct line_choice *choice);

void line_choice_free(struct line_choice *choice);
void ambiguous_lines_free(struct ambiguous_lines *ambiguous);
DEFINE_AUTO_STRUCT(struct line_choice, line_choice_free)
DEFINE_AUTO_STRUCT(struct ambiguous_lines, ambiguous_lines_free)
