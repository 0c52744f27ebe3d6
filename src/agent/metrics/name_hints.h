/* What the names of files, columns and keys say about their contents. A name's words are its runs
 * of letters, in any case, so `valLoss`, `val/loss` and `Val_Loss` have the same two. */
#pragma once

#include "base/span.h"

enum name_kind {
    NAME_UNKNOWN,
    NAME_METRICS,  /* metrics, history, results */
    NAME_DATA,     /* predictions, labels, vocab */
    NAME_SETTINGS, /* config, hparams, args */
};

/* The last telling word decides, as in `predict_results` and `eval_predictions`. */
enum name_kind name_hints_classify(struct span name);

/* True for `epoch`, `global_step`, `train/iteration` and their like. */
bool name_hints_is_step(struct span name);

/* True for a column that a table has if its rows are samples: `id`, `label`, `y_pred`. */
bool name_hints_is_of_a_sample(struct span name);

/* True for a key such as `history`, which says nothing about the values under it. */
bool name_hints_is_container(struct span name);

/* True if the words of `part` are among those of `name`, side by side. */
bool name_hints_holds(struct span name, const char *part);
