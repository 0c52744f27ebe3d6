/* A file, or a command line that stands for one, read and checked but not yet handed in. */
#pragma once

#include "client/client.h"
#include "spec/spec.h"
#include "wire/submission.h"

/* What the user asked for. Text that was not given is NULL, and a number is 0. */
struct run_request_options {
    /* A new run has either a file, or a command with the parameters to sweep. */
    const char *file;
    const struct strlist *command;
    struct strlist params; /* each NAME=VALUES */
    const char *profile;

    struct strlist settings; /* each KEY=VALUE */
    int64_t parallel;
    int64_t trials;
    const char *method;
    const char *maximize;
    const char *minimize;

    bool reread; /* read an existing run's file and code again */
};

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
MUST_CHECK int run_request_read(const struct run_request_options *options,
                                struct run_request *run_request, struct error *err);

/* From a run's current revision, as it is. */
MUST_CHECK int run_request_recall(struct client *client, struct run_request *run_request,
                                  struct error *err);

/* The same from any of its revisions. */
MUST_CHECK int run_request_recall_revision(struct client *client, int64_t revision,
                                           struct run_request *run_request, struct error *err);

/* From a recalled draft, which must outlive this one, changed as the options say. With --update its
 * file and code are read again. */
MUST_CHECK int run_request_revise(const struct run_request_options *options,
                                  const struct run_request *current,
                                  struct run_request *run_request, struct error *err);

/* True if the options change anything. */
bool run_request_is_wanted(const struct run_request_options *options);

/* The text that a run is named after when it is given no --name. */
const char *run_request_title(const struct run_request_options *options,
                              struct run_request *run_request);

/* The same without the options, so "" for a command or a pipe that has no `name`. */
const char *run_request_file_title(struct run_request *run_request);

/* The file's path within the run's folder; NULL if there is no file, or it lies outside. */
const char *run_request_file_name(const struct run_request *run_request);

/* Sends the snapshot, if one is needed, and encodes the submission for `revision`. */
MUST_CHECK int run_request_hand_in(struct run_request *run_request, struct client *client,
                                   int64_t revision, struct buf *encoded, struct error *err);

void run_request_free(struct run_request *run_request);
DEFINE_AUTO_STRUCT(struct run_request, run_request_free)
