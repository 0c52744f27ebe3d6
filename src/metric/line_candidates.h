/* The candidates for a metric: the groups of a task's lines in which its name occurs, each with
 * statistics of its rows. line_priority.h ranks them and line_choice.h picks one. */
#pragma once

#include "metric/journal.h"
#include "metric/name_match.h"

#define CANDIDATES_MAX 64

/* The metric to look for. The strings are borrowed. */
struct metric_query {
    const char *name;
    const char *line;   /* `metric.line`, or NULL */
    bool by_pattern;    /* only values that `metric.pattern` matched count */
    bool in_named_file; /* only values from `metric.file` count */
    bool wants_curve;   /* the run has `metric.step` or early stopping */
    bool is_for_rungs;  /* choose as if no file had been found, so that rungs do not move */
};

/* One field, in all the kinds of line that have the same shape. */
struct line_candidate {
    const struct line_kind *kind; /* the first of those kinds */
    const struct line_field *field;
    enum metric_match match;
    unsigned counters; /* the WORD_COUNTER bits of the counters on its lines */
    bool has_step;     /* its lines have `metric.step` */

    /* candidates_add_statistics() sets the rest. */
    int64_t count;
    int64_t first_row;
    int64_t last_row;
    double min;
    double max;
    double last;
    double sum;
    bool has_fraction;      /* some value was not a whole number */
    bool is_before_loop;    /* its first row came before any epoch or step */
    bool is_near_parameter; /* a nearby line names one of the trial's parameters */
    bool has_epochs;
    bool repeats_in_epoch;
    bool is_inside_pass;     /* some row was printed during a pass over the data */
    bool is_consecutive;     /* two rows of one pass had no other candidate between them */
    bool has_passes;         /* its rows span more than one pass */
    bool is_averaged;        /* another candidate is the mean of its rows */
    unsigned averaged_split; /* if it is such a mean, the split of the averaged rows */
    bool follows_pass;       /* it came right after the last batch of an evaluation */
    bool is_per_fold;
    bool counters_restart; /* its counters went back without a new fold */
    uint64_t overlaps;     /* a bit for each candidate that reported for the same epoch or step */
};

/* Which candidate a field of a kind belongs to. All three are indexes. */
struct candidate_field {
    size_t kind;
    size_t field;
    size_t candidate;
};

/* Points into the journal, and is valid until the journal changes. */
struct candidates {
    struct line_candidate items[CANDIDATES_MAX];
    size_t len;
    struct candidate_field *members; /* in order of kind */
    size_t member_count;
};

/* Initialises `out` from the journal's kinds, without reading its rows. */
void candidates_list(const struct journal *journal, const struct metric_query *query,
                     struct candidates *out);

/* Reads every row of the journal and fills in the statistics of the listed candidates. */
void candidates_add_statistics(const struct journal *journal, struct candidates *out);

/* True if the two have the same source, name and roles, and differ only in their other text. */
bool candidates_are_related(const struct line_candidate *a, const struct line_candidate *b);

/* True if the two are the same, or are related and alternate, as "epoch 3 loss=1" and
 * "New best! epoch 4 loss=0" do. */
bool candidates_form_one_curve(const struct candidates *all, size_t a, size_t b);

void candidates_free(struct candidates *candidates);
DEFINE_AUTO_STRUCT(struct candidates, candidates_free)
