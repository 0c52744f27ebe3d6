/* Tells a trial's metric files apart from its data and configuration files. */
#pragma once

#include "agent/checkpoint/append_watch.h"

/* What a file's name suggests, from the least promising to the most. */
enum file_hint {
    HINT_NEVER,
    HINT_FORMAT, /* only its extension fits */
    HINT_NAME,   /* as in metrics.csv, results.json and epoch_3.json */
    HINT_EVENTS,
};

enum file_relevance {
    RELEVANCE_NONE,   /* no metrics so far; classify it again when it changes */
    RELEVANCE_OTHER,  /* it has metrics, but not the run's metric */
    RELEVANCE_METRIC, /* it has the run's metric, or is a TensorBoard event file */
};

/* False for a folder that never holds a trial's own metrics, such as wandb or checkpoint-500. */
bool file_classifier_accepts_folder(const char *name);

enum file_hint file_classifier_hint(const char *name);

/* Classifies a file by its name and the start of its contents. `metric` has the name of each of the
 * run's metrics on a line. `appends` is as for metric_tail_new(). */
enum file_relevance file_classifier_relevance(const char *path, const char *metric,
                                              const struct append_watch *appends);
