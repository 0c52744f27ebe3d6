/* A file, or a command line that stands for one, read and checked but not yet handed in. */
#pragma once

#include "cli/option.h"
#include "client/client.h"
#include "spec/spec.h"
#include "wire/submission.h"

/* clang-format off */
#define RUN_REQUEST_CHANGE_OPTIONS \
    CLI_LIST("set", settings, "KEY=VALUE", "override a key of the file, as in resources.gpu=1"), \
    CLI_NUMBER(parallel, 1, SPEC_MAX_PARALLEL, "run this many tasks at once"), \
    CLI_NUMBER(trials, 1, INT64_MAX, "make at most this many tasks in all (sets run_cap)")

#define RUN_REQUEST_OPTIONS \
    RUN_REQUEST_CHANGE_OPTIONS, \
    CLI_LIST("param", params, "NAME=VALUES", "without a file: a parameter to sweep"), \
    CLI_TEXT(method, "METHOD", "how to search: grid, random, sobol, tpe or bayes"), \
    CLI_TEXT(maximize, "METRIC", "look for the highest value of this metric"), \
    CLI_TEXT(minimize, "METRIC", "look for the lowest"), \
    CLI_TEXT(on, "PROFILE", "where to run: local (the default), kube, or a profile")
/* clang-format on */

/* A zeroed draft is empty. */
struct run_request {
    struct submission submission;
    struct spec *spec;
    const char *run;  /* the fixed name of the run that it was recalled from or revises, or NULL */
    int64_t revision; /* that it is already, if it was recalled */
    json_t *provenance; /* the submission's, parsed; an object */
    json_t *images;     /* of one that was recalled: an array of those that its pods ran, or NULL */
    struct strlist dropped_settings; /* earlier ones that gave way to an edit of the file */
    bool needs_snapshot;
    struct tree snapshot;
    struct arena arena;
};

/* From the file or the command that the options give. It fetches what `warm_start` names. */
MUST_CHECK int run_request_read(const struct options *options, struct run_request *run_request,
                                struct error *err);

/* From a run's current revision, as it is. */
MUST_CHECK int run_request_recall(struct client *client, struct run_request *run_request,
                                  struct error *err);

/* The same from any of its revisions. */
MUST_CHECK int run_request_recall_revision(struct client *client, int64_t revision,
                                           struct run_request *run_request, struct error *err);

/* From a recalled draft, which must outlive this one, changed as the options say. With --update its
 * file and code are read again. */
MUST_CHECK int run_request_revise(const struct options *options, const struct run_request *current,
                                  struct run_request *run_request, struct error *err);

/* True if the options change anything. */
bool run_request_is_wanted(const struct options *options);

/* The text that a run is named after when it is given no --name. */
const char *run_request_title(const struct options *options, struct run_request *run_request);

/* The same without the options, so "" for a command or a pipe that has no `name`. */
const char *run_request_file_title(struct run_request *run_request);

/* The file's path within the run's folder; NULL if there is no file, or it lies outside. */
const char *run_request_file_name(const struct run_request *run_request);

/* Sends the snapshot, if one is needed, and encodes the submission for `revision`. */
MUST_CHECK int run_request_hand_in(struct run_request *run_request, struct client *client,
                                   int64_t revision, struct buf *encoded, struct error *err);

void run_request_free(struct run_request *run_request);
DEFINE_AUTO_STRUCT(struct run_request, run_request_free)
