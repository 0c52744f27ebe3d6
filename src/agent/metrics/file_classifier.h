/* Tells a trial's files of metrics from its data and its settings. */
#pragma once

#include "agent/checkpoint/append_watch.h"

/* What a file's path says. The first is the least promising. */
enum file_classifier_hint {
    HINT_NEVER,
    HINT_FORMAT, /* only its ending fits */
    HINT_NAME,   /* as in metrics.csv, results.json and epoch_3.json */
    HINT_EVENTS,
};

enum file_classifier {
    FILE_CLASSIFIER_NONE,   /* so far: ask again when it has changed */
    FILE_CLASSIFIER_OTHER,  /* it has metrics, but not the named one */
    FILE_CLASSIFIER_METRIC, /* it has that, or is an event file */
};

/* False for a folder that holds no trial's own metrics, such as wandb or checkpoint-500. */
bool file_classifier_of_folder(const char *name);

enum file_classifier_hint file_classifier_of_name(const char *name);

/* Reads the start of the file, which it opens as a follower does. */
enum file_classifier file_classifier_of_file(const char *path, const char *metric,
                                             const struct append_watch *appends);
