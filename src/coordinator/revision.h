/* A revision of a run's file, opened: parsed, with its metric rules and its source of tasks. */
#pragma once

#include "engine/state.h"
#include "store/store.h"
#include "wire/submission.h"

struct revision {
    struct revision_record record;
    struct submission submission; /* points into the record */
    json_t *provenance;           /* NULL until revision_provenance() */
    struct strlist images;        /* the record's, parsed */
    struct spec *spec;
    struct metric_rules *metric;
    struct task_source *source; /* these two are NULL until revision_apply() */
    struct stopper *stopper;
};

/* Takes the record's contents, and zeroes it. */
MUST_CHECK int revision_open(struct revision_record *record, struct revision **out,
                             struct error *err);

MUST_CHECK int revision_load(struct store *store, int64_t id, struct revision **out,
                             struct error *err);

void revision_free(struct revision *revision);
DEFINE_AUTO(struct revision, revision_free)

/* A new object, which is empty for a revision of format 1. Any of its fields may be missing or
 * null: git          "commit" and "dirty" files        a short digest for each path of the code,
 * unless there are very many scripts      a digest of the scripts, for a run with `prepare` and no
 * copy of its code interpreter  see interpreter.h keeps_image  true if it was made without reading
 * the file again given_over   for a setting that came without an update, a digest of the file at
 * that time */
json_t *revision_parse_provenance(const struct submission *submission);

/* The same, parsed once and borrowed. */
const json_t *revision_provenance(struct revision *revision);

/* A new object: "provenance" as docs/reference/json.md describes it. */
json_t *revision_describe(struct revision *revision);

/* Tells the source of the earlier run's trials, and returns how many there are. */
int64_t revision_tell_warm_start(const struct submission *submission, struct task_source *source);

/* Makes this the revision that the ledger goes by, which it must outlive. */
MUST_CHECK int revision_apply(struct revision *revision, struct engine *engine, struct store *store,
                              struct error *err);

/* For a service: false if the replicas of one are as good as those of the other. */
bool revision_changes_replicas(struct revision *current, struct revision *next);

/* Adjusts the run, for going on under `next`. ERR_INVALID if its results would lose their meaning.
 */
MUST_CHECK int revision_migrate(struct revision *current, struct revision *next,
                                struct run_record *run, struct error *err);

/* True if the tasks that have run must be scored anew under the next revision. */
bool revision_changes_scores(const struct revision *current, const struct revision *next);
