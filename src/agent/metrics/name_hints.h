/* Guesses what a file, column or key holds from its name. A name is split into words at
 * non-letters and at camel-case boundaries, ignoring case, so `valLoss`, `val/loss` and
 * `Val_Loss` have the same two words. */
#pragma once

#include "base/span.h"

enum name_kind {
    NAME_UNKNOWN,
    NAME_METRICS,  /* metrics, history, results */
    NAME_DATA,     /* predictions, labels, vocab */
    NAME_SETTINGS, /* config, hparams, args */
};

/* The last recognised word decides, as in `predict_results` and `eval_predictions`. */
enum name_kind name_hints_classify(struct span name);

/* True for `epoch`, `global_step`, `train/iteration` and their like. */
bool name_hints_is_step(struct span name);

/* True for a column that suggests one row per data sample: `id`, `label`, `y_pred`. */
bool name_hints_is_sample_column(struct span name);

/* True for a key such as `history`, which says nothing about the values under it. */
bool name_hints_is_container(struct span name);

/* True if the words of `part` appear consecutively in `name`. */
bool name_hints_contains(struct span name, const char *part);

/* True if that holds for any line of `parts`. */
bool name_hints_contains_any(struct span name, const char *parts);
