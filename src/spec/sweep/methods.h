/* The one table of search methods. search/methods.h says how to add a method. */
#pragma once

#include <stdbool.h>

/* The columns are:
 *   id       its constant in enum spec_method
 *   name     the value of `method` in a run's file
 *   learns   true if it has a `suggest` function, and so needs a metric
 *   draw     how it samples without a model, or until its model has enough trials
 *   suggest  its model, or NULL
 * The table is a macro because two layers share it. The parser takes the first three columns, and
 * only search/methods.c expands the last two. */
/* clang-format off */
#define SEARCH_METHODS(X) \
    X(METHOD_GRID,   "grid",   false, DRAW_UNIFORM, NULL) \
    X(METHOD_RANDOM, "random", false, DRAW_RANDOM,  NULL) \
    X(METHOD_SOBOL,  "sobol",  false, DRAW_SOBOL,   NULL) \
    X(METHOD_TPE,    "tpe",    true,  DRAW_SOBOL,   tpe_suggest) \
    X(METHOD_BAYES,  "bayes",  true,  DRAW_SOBOL,   bayes_suggest)

#define METHOD_ID(id, ...) id,
enum spec_method { SEARCH_METHODS(METHOD_ID) };
#undef METHOD_ID
/* clang-format on */

const char *spec_method_name(enum spec_method method);
bool spec_method_learns(enum spec_method method);
