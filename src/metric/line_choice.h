/* Which lines give a metric. The choice is made from one task's journal, and then finds the same
 * lines in any other's. */
#pragma once

#include "metric/line_priority.h"

/* A zeroed one has chosen nothing. It owns its texts. */
struct line_choice {
    char *name; /* of the field; NULL if nothing is chosen */
    char *label;
    enum metric_origin origin;
    char *file;
    char *shape;
    char *sample;
    unsigned roles;
    unsigned counters;
    struct standing standing;
    bool is_poor;
    bool is_per_fold;
    bool has_step;
    bool is_single;    /* it comes once, outside the epochs */
    bool is_repeated;  /* such a line has so far only repeated a point of these */
    bool needs_shape;  /* other lines differ from these in no more than their text */
    bool is_by_chance; /* other lines are as likely, and so far gave the same numbers */
};

/* Lines that a person could not choose between, and the `metric.line` that picks each. */
struct rivals {
    struct strlist samples;
    struct strlist settings;
};

/* False if no line holds the name. Where a person could not tell, it makes some choice, and adds to
 * `rivals`, which may be NULL. */
bool choice_make(const struct journal *journal, const struct metric_query *query,
                 struct line_choice *out, struct rivals *rivals);

/* For each kind of a journal, the field that a choice stands for; or -1. */
struct chosen_fields {
    int *items;
    size_t len;
};

/* Replaces `out`. With a zeroed choice it finds only the reports of a store of format 1. */
void choice_apply(const struct line_choice *choice, const struct journal *journal,
                  const struct metric_query *query, struct chosen_fields *out);

bool choice_is_same(const struct line_choice *a, const struct line_choice *b);

/* Decodes into a zeroed choice. Nothing at all decodes as no choice. */
void choice_code(struct codec *codec, struct line_choice *choice);

void choice_free(struct line_choice *choice);
void rivals_free(struct rivals *rivals);
DEFINE_AUTO_STRUCT(struct line_choice, choice_free)
DEFINE_AUTO_STRUCT(struct rivals, rivals_free)
