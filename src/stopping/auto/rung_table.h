/* The trials of a sweep under `auto`, how long they are, and how they rank at each rung. A rung is
 * a share of a trial's own length. Scores and positions are as in curve_sketch.h. */
#pragma once

#include "stopping/auto/curve_sketch.h"
#include "stopping/auto/trial_order.h"
#include "stopping/sorted_scores.h"
#include "stopping/stopper.h"

#define AUTO_RUNGS 3

struct auto_trial {
    int64_t task;
    enum stopper_state state;
    struct trial_extent extent;
    struct curve_sketch sketch;

    /* The rest follows from the above, and each number is NaN if the trial has none. */
    size_t rungs;              /* how many it has reached */
    double scores[AUTO_RUNGS]; /* at each rung, with credit for how fast it was improving */
    double score;              /* so far */
    double final_score;
    double end; /* the step at which it finished */
    bool revises_steps;
    double as_paused, as_running; /* 0 if it is in that state */
};

/* What the sweep has shown of how far good trials go. */
struct reach {
    double position; /* for a trial that announces no length */
    double share;  /* of an announced length, which a script that stops by itself does not use up */
    bool is_guess; /* no trial has finished or announced its length */
};

struct rung_table {
    const struct spec *spec;
    bool is_continuous;         /* some parameter is */
    struct auto_trial **trials; /* in order of task */
    size_t len;
    struct trial_order rungs[AUTO_RUNGS];
    struct trial_order so_far;
    struct trial_order finished;
    struct trial_order paused; /* in order of task, as is `running` */
    struct trial_order running;
    struct sorted_scores ends;
    size_t revising; /* how many trials report many times in a step */
    struct reach reach;
};

/* The spec must outlive the table. */
struct rung_table rung_table_make(const struct spec *spec);

/* Returns NULL for an unknown task. */
const struct auto_trial *rung_table_find(const struct rung_table *table, int64_t task);

struct auto_trial *rung_table_find_or_add(struct rung_table *table, int64_t task);

/* Call after each change to a trial. */
void rung_table_update(struct rung_table *table, struct auto_trial *trial);

/* Returns the position of the trial's last report. */
double rung_table_position(const struct auto_trial *trial);

/* Returns the position at which the trial is expected to end. */
double rung_table_length(const struct rung_table *table, const struct auto_trial *trial);

/* Returns the position of one of the trial's rungs. */
double rung_table_rung(const struct rung_table *table, const struct auto_trial *trial, size_t rung);

/* Returns the trial's report at the highest rung that it has reached, which there must be. */
const struct sketch_point *rung_table_rung_point(const struct rung_table *table,
                                                 const struct auto_trial *trial);

void rung_table_free(struct rung_table *table);
