/* What each search method does.
 *
 * To add a method that learns from results, write a suggest_fn in search/model/ (tpe.c is a short
 * example), include its header in methods.c, and add a row to SEARCH_METHODS in
 * spec/sweep/methods.h. A method that only samples needs the row and a new draw_kind in
 * random_config.h. Parsing, the schema, completion, resuming and warm starts follow from the row.
 * The help of --method in cli/option_groups.h names the methods in prose. */
#pragma once

#include "search/model/top_k.h"
#include "search/random_config.h"
#include "spec/sweep/methods.h"

/* Offers promising points to `out`. If it offers no new one, the trial is sampled instead. It runs
 * on a thread of its own, and must depend on nothing but its arguments, so that a resumed run
 * chooses the same trials. */
typedef void suggest_fn(const struct study *study, struct rng *rng, struct top_k *out);

struct search_method {
    enum draw_kind draw;
    suggest_fn *suggest; /* NULL unless the method learns from results */
};

/* Indexed by enum spec_method. */
extern const struct search_method search_methods[];
