/* The groups of a task's lines that hold a name, and what their rows show of them. */
#pragma once

#include "metric/journal.h"
#include "metric/name_match.h"

#define CANDIDATES_MAX 64

/* What is being looked for. The texts are borrowed. */
struct metric_query {
    const char *name;
    const char *line;   /* `metric.line`, or NULL */
    bool by_pattern;    /* only `metric.pattern` gives the name */
    bool in_named_file; /* only `metric.file` does */
    bool wants_curve;   /* there is a `metric.step`, or early stopping */
    bool is_for_rungs;  /* the lines must be those that would count if no file had been found */
};

/* One field, in all kinds of one shape. */
struct line_candidate {
    const struct line_kind *kind; /* the first */
    const struct line_field *field;
    enum naming match;
    unsigned counters; /* those that its lines have, as in WORD_COUNTER */
    bool has_step;     /* `metric.step` is among them */

    int64_t count;
    int64_t first_row;
    int64_t last_row;
    double least;
    double greatest;
    double last;
    double sum;
    bool has_fraction;      /* some value was not whole */
    bool is_before_loop;    /* no epoch or step had come before its first row */
    bool is_near_parameter; /* and a line near that had one */
    bool has_epochs;
    bool repeats_in_epoch;
    bool is_inside_pass; /* some row came before its pass was through */
    bool is_unbroken;    /* and another of that pass followed, with no other candidate between */
    bool has_passes;     /* more than one */
    bool is_averaged;    /* another candidate is the mean of its rows */
    unsigned averaged_split; /* of the rows that it is the mean of */
    bool follows_pass;       /* it came right after the last batch of an evaluation */
    bool is_per_fold;
    bool starts_again; /* its counters went back, with no fold to say why */
    uint64_t
        overlaps; /* a bit for each candidate that has reported for an epoch or step of its own */
};

struct candidate_field {
    size_t kind;
    size_t field;
    size_t candidate;
};

/* It points into the journal, and is valid until that changes. */
struct candidates {
    struct line_candidate items[CANDIDATES_MAX];
    size_t len;
    struct candidate_field *members; /* in order of kind */
    size_t member_count;
};

/* The first goes by the kinds alone. The second adds what the rows show, from `count` on. */
void candidates_list(const struct journal *journal, const struct metric_query *query,
                     struct candidates *out);
void candidates_survey(const struct journal *journal, struct candidates *out);

/* True if they differ in no more than their text. */
bool candidates_are_related(const struct line_candidate *a, const struct line_candidate *b);

/* True if they are related and take turns, as "epoch 3 loss=1" and "New best! epoch 4 loss=0" do,
 * so that they make one curve. Also if they are the same. */
bool candidates_are_one(const struct candidates *all, size_t a, size_t b);

void candidates_free(struct candidates *candidates);
DEFINE_AUTO_STRUCT(struct candidates, candidates_free)
