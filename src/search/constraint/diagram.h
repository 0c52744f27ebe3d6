/* The allowed levels of some parameters, as a multi-valued decision diagram: a tree with a layer
 * for each parameter, in which equal subtrees are shared. It counts and numbers configurations
 * without listing them. */
#pragma once

#include "search/grid_index.h"

/* Consecutive levels that allow the same values of the later parameters. */
struct branch {
    int64_t first, len;
    int64_t before; /* the configurations under all earlier branches */
    const struct diagram *rest;
};

/* A parameter that is inactive at this place has no node here. */
struct diagram {
    size_t axis;  /* SIZE_MAX at the end */
    int64_t size; /* its configurations, or AXIS_ENDLESS */
    size_t len;
    struct branch branches[];
};

struct part;

/* Returns the part's diagram in the arena. It takes from `*effort` about one unit for each term
 * that it evaluates, and returns NULL if that runs out or a continuous parameter must be split. */
const struct diagram *diagram_build(const struct grid_index *grid_index, const struct part *part,
                                    int64_t *effort, struct arena *arena);

/* Returns the branch with the configuration at `offset`, which is below a finite size. */
const struct branch *diagram_branch_at(const struct diagram *diagram, int64_t offset);

/* Returns the branch with the level, or NULL if the level is not allowed. */
const struct branch *diagram_branch_of(const struct diagram *diagram, int64_t level);
